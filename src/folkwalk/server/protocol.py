"""uvicorn's fast HTTP parser, with a limit on a request's head, and errors in the API's form.

Its other parser, h11, has such a limit as a setting, but takes about 15% fewer events a second.
"""

import re

from pydantic_core import to_json
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from folkwalk.server import limits

# httptools drops the body of a request that offers an upgrade, as Java's client does by default.
_UPGRADE = re.compile(rb"\r\nupgrade:[^\r]*", re.IGNORECASE)
_PROBLEM = to_json(
    {
        "detail": "The request is not valid HTTP, or its URL and headers are over "
        f"{limits.HEAD_BYTES:,} bytes. Percent-encode ids, and send long lists in a POST."
    }
)


class BoundedProtocol(HttpToolsProtocol):
    """httptools would gather one endless header in memory, before any key is checked."""

    _head_bytes = 0
    _is_in_head = True

    def data_received(self, data: bytes | memoryview) -> None:
        data = bytes(data)
        if self._is_in_head:
            self._head_bytes += len(data)
            head, blank_line, rest = data.partition(b"\r\n\r\n")
            data = _UPGRADE.sub(b"", head) + blank_line + rest
        super().data_received(data)
        if self._head_bytes > limits.HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response("")

    def on_headers_complete(self) -> None:
        self._head_bytes, self._is_in_head = 0, False
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._is_in_head = True
        super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        self.transport.write(
            b"HTTP/1.1 400 Bad Request\r\ncontent-type: application/json\r\nconnection: close\r\n"
            b"content-length: %d\r\n\r\n%b" % (len(_PROBLEM), _PROBLEM)
        )
        self.transport.close()
