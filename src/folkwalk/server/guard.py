"""The checks that every request passes before anything reads it."""

import asyncio
import hashlib
import hmac
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from pydantic_core import from_json
from starlette.types import Receive

from folkwalk.errors import shown
from folkwalk.server import limits
from folkwalk.server.limits import Refusal

Headers = dict[bytes, bytes]

#: Sent with every answer, so that no other site can embed it and the page runs only its own code.
PROTECTIONS = [
    (
        b"content-security-policy",
        b"default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]

HEALTH = ("/api/health/live", "/api/health/ready")


class Guard:
    def __init__(self, api_key: str | None) -> None:
        self._key = None if api_key is None else _digest(api_key.encode())

    def admit(self, path: str, headers: Headers) -> None:
        host = headers.get(b"host", b"").decode("latin-1")
        # A site that points its own name at 127.0.0.1 is its own origin; but it has no key.
        if self._key is None and not _is_loopback_name(host):
            raise Refusal(
                403,
                f"The Host is {shown(host)}. Without an API key, this server answers only to "
                "localhost and loopback addresses.",
            )
        if path == "/" or path.startswith("/static/") or path in HEALTH:
            return
        if _is_from_another_site(host, headers, self._key is not None):
            raise Refusal(403, "Another site's page may not call this server. Call it from yours.")
        if self._key is not None and not self._has_key(headers):
            raise Refusal(
                401, "Send the server's API key in the X-API-Key header, or as a Bearer token."
            )

    def _has_key(self, headers: Headers) -> bool:
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        given = headers.get(b"x-api-key", token.strip() if scheme.lower() == b"bearer" else b"")
        # Digests are equally long, so not even the key's length shows in the time taken.
        return self._key is not None and hmac.compare_digest(_digest(given), self._key)


def is_loopback(name: str) -> bool:
    try:
        return name == "localhost" or name.endswith(".localhost") or ip_address(name).is_loopback
    except ValueError:
        return False


async def json_body(headers: Headers, receive: Receive) -> bytes:
    """The whole body, if it is small, prompt and strictly JSON."""
    # A form on another site can send any text, but not under this type.
    if headers.get(b"content-type", b"").partition(b";")[0].strip().lower() != b"application/json":
        raise Refusal(415, "Send JSON, with the header Content-Type: application/json.")
    body = bytearray()
    announced, more = int(headers.get(b"content-length", 0)), True
    try:
        async with asyncio.timeout(limits.BODY_SECONDS):
            while more and max(announced, len(body)) <= limits.BODY_BYTES:
                message = await receive()
                body += message.get("body", b"")
                more = message.get("more_body", False)
    except TimeoutError:
        raise Refusal(408, f"The body took over {limits.BODY_SECONDS} s to arrive.") from None
    if max(announced, len(body)) > limits.BODY_BYTES:
        raise Refusal(413, f"The body is over {limits.BODY_BYTES:,} bytes. Split the request.")
    try:
        # Unlike Python's own parser, this refuses NaN, lone surrogates and nesting past 200.
        from_json(body, allow_inf_nan=False, cache_strings=False)
    except ValueError as error:
        raise Refusal(400, f"The body is not valid JSON in UTF-8: {error}.") from None
    return bytes(body)


@lru_cache(maxsize=16)
def _is_loopback_name(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


def _is_from_another_site(host: str, headers: Headers, needs_key: bool) -> bool:
    # A browser's word holds even behind a proxy that rewrites Host.
    if (site := headers.get(b"sec-fetch-site")) is not None:
        return site not in (b"same-origin", b"none")
    # Over plain HTTP it sends only Origin, which such a proxy makes look foreign. There the key
    # decides: another site's page cannot send one, since we never agree to a preflight.
    origin = None if needs_key else headers.get(b"origin")
    return origin is not None and origin.decode("latin-1").partition("://")[2] != host


def _digest(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()
