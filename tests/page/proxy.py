"""A reverse proxy on the loopback interface, which fails as real ones do."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

_BAD_GATEWAY = b"<html><body><h1>502 Bad Gateway</h1></body></html>"


class Proxy(ThreadingHTTPServer):
    """`fault` befalls the requests whose line has `on` in it. It is one of:

    "502"   the proxy answers with its own page, and passes nothing on
    "down"  it closes the connection, and passes nothing on
    "drop"  the server gets the request, and the connection closes without its reply
    "hang"  the server gets the request, and its reply is held until `mend`
    """

    request_queue_size = 64

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.upstream = httpx.Client(base_url=upstream, timeout=60, trust_env=False)
        self.fault, self.on, self.mended = None, "", threading.Event()
        #: The Idempotency-Key of each change that came.
        self.keys = []
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def fail(self, fault, on="/api/"):
        self.mended.clear()
        self.fault, self.on = fault, on

    def mend(self):
        self.fault = None
        self.mended.set()

    def __exit__(self, *_):
        self.mend()
        self.shutdown()
        self.server_close()
        self.upstream.close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        proxy = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = proxy.fault if proxy.on in self.requestline else None
        if self.requestline.startswith("POST /api/history"):
            proxy.keys.append(self.headers["Idempotency-Key"])
        if fault == "502":
            self._reply(502, {"Content-Type": "text/html"}, _BAD_GATEWAY)
        if fault in ("502", "down"):
            return
        reply = proxy.upstream.request(
            self.command, self.path, content=body, headers=self.headers.items()
        )
        if fault == "hang":
            proxy.mended.wait()
        if fault != "drop":
            self._reply(reply.status_code, reply.headers, reply.content)

    do_POST = do_GET

    def _reply(self, status, headers, body):
        with suppress(ConnectionError):  # the page has given up
            self.send_response_only(status)
            for name, value in {**headers, "connection": "close"}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)
