"""What every request must pass: its host, its origin and its size."""

import ipaddress
import json
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from arcspan.server.settings import Settings

_PAGES = ("/", "/docs")  # Another site may link to these.
_DRAINED_BYTES = 64_000_000  # Many clients read no reply until they have sent everything.
_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'none'"
_HEADERS = [(b"content-security-policy", _POLICY.encode()), (b"x-content-type-options", b"nosniff")]


def error_response(path: str, status: int, message: str) -> Response:
    """`{"error": ...}`, except that UDPipe's clients expect plain text."""
    headers = {"Retry-After": "1"} if status == 503 else None
    if path == "/process":
        return PlainTextResponse(f"{message}\n".encode(errors="replace"), status, headers)
    return Response(json.dumps({"error": message}), status, headers, "application/json")


class Guard:
    """Any web page can make a browser call a loopback address, or point a name of its own at one."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        request, app = Request(scope, receive), self._app
        try:
            self._check_caller(request.headers, scope["path"])
            unread = [{"type": "http.request", "body": await self._body(request)}]
        except HTTPException as error:
            app = error_response(scope["path"], error.status_code, error.detail)
        except ClientDisconnect:
            return
        await app(scope, replay, send_with_headers)

    def _check_caller(self, headers: Headers, path: str) -> None:
        host, origin = headers.get("host", "localhost"), headers.get("origin")
        if not _is_ours(host, self._settings.hosts):
            raise HTTPException(403, f"this server does not answer to {host!r:.100}; see --allow-host")
        if origin is not None:
            if origin.partition("://")[2] != host and origin not in self._settings.origins:
                raise HTTPException(403, f"pages of {origin!r:.100} may not call this server; see --allow-origin")
        elif headers.get("sec-fetch-site") in ("cross-site", "same-site") and path not in _PAGES:
            raise HTTPException(403, "pages of other sites may not call this server; see --allow-origin")

    async def _body(self, request: Request) -> bytes:
        """It counts what arrives, as a chunked body declares no length."""
        most, declared = self._settings.max_bytes, request.headers.get("content-length", "")
        refusal = HTTPException(413, f"a request may have at most {most:,} bytes; send the text in parts")
        if "expect" in request.headers and declared.isdecimal() and float(declared) > most:
            raise refusal
        chunks, size = [], 0
        async for chunk in request.stream():
            size += len(chunk)
            if size <= most:
                chunks.append(chunk)
            elif size > most + _DRAINED_BYTES:
                break
        if size > most:
            raise refusal
        return b"".join(chunks)


@lru_cache(maxsize=64)
def _is_ours(host: str, allowed: tuple[str, ...]) -> bool:
    """An IP address is safe: only a name can be pointed here by someone else."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name in ("localhost", *map(str.lower, allowed)) or bool(ipaddress.ip_address(name))
    except ValueError:
        return False
