"""Access control: a request needs the session token, a loopback host and the server's origin."""

import secrets
from http import HTTPStatus
from typing import NamedTuple

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD_BYTES = 50_000_000
MAX_PROJECT_BYTES = 2_000_000_000
PROJECT_IMPORT_PATH = "/api/imported-projects"
_TOKEN_BYTES = 24
_DEFAULT_HTTP_PORT = 80  # browsers omit it from the Host header
_RESPONSE_HEADERS = {
    "content-security-policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
}


class Credentials:
    """The tokens of one run of the server, which listens on `port`."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.token = secrets.token_hex(_TOKEN_BYTES)
        # Other users can read a browser's command line, so its URL has a token that works once.
        self.one_time_token: str | None = secrets.token_hex(_TOKEN_BYTES)

    def build_url(self, token: str | None = None) -> str:
        """Return the URL of the home page with `token`, by default the session token."""
        return f"http://127.0.0.1:{self.port}/?token={token or self.token}"

    def verify_token(self, token: str) -> bool:
        """Return whether `token` is valid. The one-time token is invalid afterwards."""
        encoded_token = token.encode()
        if self.one_time_token and secrets.compare_digest(
            encoded_token, self.one_time_token.encode()
        ):
            self.one_time_token = None
            return True
        return secrets.compare_digest(encoded_token, self.token.encode())


class _Rejection(NamedTuple):
    status: HTTPStatus
    message: str


class AccessControlMiddleware:
    """Rejects unauthorized and oversized requests, and adds security headers to every response.

    A valid request with a `token` parameter also receives the session token as a cookie.
    """

    def __init__(self, app: ASGIApp, credentials: Credentials) -> None:
        self._app = app
        self._credentials = credentials
        self._cookie_name = f"decifra-{credentials.port}"
        port_suffix = "" if credentials.port == _DEFAULT_HTTP_PORT else f":{credentials.port}"
        self._allowed_hosts = (f"127.0.0.1{port_suffix}", f"localhost{port_suffix}")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        request = Request(scope)
        rejection = self._check_request(request)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_RESPONSE_HEADERS)
                if not rejection and "token" in request.query_params:
                    cookie = f"{self._cookie_name}={self._credentials.token}"
                    headers.append("set-cookie", f"{cookie}; HttpOnly; SameSite=Strict; Path=/")
            await send(message)

        app = self._app
        if rejection and scope["path"].startswith("/api/"):
            app = JSONResponse({"error": rejection.message}, rejection.status)
        elif rejection:
            app = PlainTextResponse(rejection.message, rejection.status)
        await app(scope, receive, send_with_headers)

    def _check_request(self, request: Request) -> _Rejection | None:
        """Return the reason to reject `request`, or None. The body is not read."""
        headers = request.headers
        host = headers.get("host", "").lower()
        if host not in self._allowed_hosts:
            message = f"The Host header must be {' or '.join(self._allowed_hosts)}, got {host!r}."
            return _Rejection(HTTPStatus.FORBIDDEN, message)
        server_origin = f"http://{host}"
        is_from_other_site = headers.get("sec-fetch-site") in ("same-site", "cross-site")
        # Another site may link to the home page, but may not request anything else.
        if headers.get("origin", server_origin) != server_origin or (
            is_from_other_site and request.scope["path"] != "/"
        ):
            message = f"The workbench accepts requests only from its own page, {server_origin}."
            return _Rejection(HTTPStatus.FORBIDDEN, message)
        tokens = (
            request.query_params.get("token", ""),
            headers.get("authorization", "").rpartition(" ")[2],
            request.cookies.get(self._cookie_name, ""),
        )
        if not any(map(self._credentials.verify_token, tokens)):
            message = "Open the address that `decifra serve` printed, with its token."
            return _Rejection(HTTPStatus.FORBIDDEN, message)
        if "transfer-encoding" in headers:
            message = "An upload must have a Content-Length header, not Transfer-Encoding."
            return _Rejection(HTTPStatus.LENGTH_REQUIRED, message)
        is_import = request.scope["path"] == PROJECT_IMPORT_PATH
        max_bytes = MAX_PROJECT_BYTES if is_import else MAX_UPLOAD_BYTES
        if (byte_count := int(headers.get("content-length", 0))) > max_bytes:
            message = (
                f"The upload has {byte_count:,} bytes; the limit is {max_bytes // 10**6:,} MB."
            )
            return _Rejection(HTTPStatus.CONTENT_TOO_LARGE, message)
        return None
