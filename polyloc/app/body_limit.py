"""Limits the size of each request's body by its route and content type."""

import re

from starlette.datastructures import Headers
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from polyloc.app.common.dependencies import get_route_path
from polyloc.app.common.limits import (
    MAX_GENE_LIST_BYTES,
    MAX_PARAMETER_BYTES,
    MAX_URLENCODED_BYTES,
    format_body_limit_error,
)
from polyloc.errors import LimitError

_STREAMED_TYPES_BY_PATH = {
    "/": ("multipart/form-data",),
    "/api/v1/jobs": ("multipart/form-data", "application/json"),
}
_GENE_LIST_PATH = re.compile(r"/api/v1/jobs/[^/]+/enrichment\.\w+|/jobs/[^/]+/sets")


class BodyLimitMiddleware:
    """Checks the size before routing, except that Starlette counts a chunked submission.

    FastAPI's `max_body_size` alone would run a route that ignores its body, such as a deletion,
    and then replace the response by a 413 that does not name the limit.
    """

    def __init__(self, app: ASGIApp, max_upload_bytes: int) -> None:
        self._app = app
        self._max_upload_bytes = max_upload_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
        path = get_route_path(scope)
        is_submission = scope["method"] == "POST" and path in _STREAMED_TYPES_BY_PATH
        is_streamed = is_submission and media_type in _STREAMED_TYPES_BY_PATH[path]
        max_bytes = self._max_upload_bytes if is_submission else MAX_PARAMETER_BYTES
        if is_submission and not is_streamed:
            max_bytes = min(max_bytes, MAX_URLENCODED_BYTES)
        elif _GENE_LIST_PATH.fullmatch(path):
            max_bytes = MAX_GENE_LIST_BYTES
        if int(headers.get("content-length", 0)) > max_bytes:
            raise LimitError(format_body_limit_error(max_bytes))
        if "transfer-encoding" in headers and not is_streamed:
            receive = await _buffer_body(scope, receive, max_bytes)
        await RequestBodyLimitMiddleware(self._app, max_bytes)(scope, receive, send)


async def _buffer_body(scope: Scope, receive: Receive, max_bytes: int) -> Receive:
    """Read a body of undeclared size, and return a `receive` that replays it."""
    body = bytearray()
    async for chunk in Request(scope, receive).stream():
        body += chunk
        if len(body) > max_bytes:
            raise LimitError(format_body_limit_error(max_bytes))
    messages: list[Message] = [{"type": "http.request", "body": bytes(body)}]

    async def replay_body() -> Message:
        return messages.pop() if messages else await receive()

    return replay_body
