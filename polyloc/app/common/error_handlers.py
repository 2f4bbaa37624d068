"""Converts an exception to a response: JSON under /api, and an HTML page elsewhere."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import MAX_BODY_SIZE_SCOPE_KEY
from starlette.requests import ClientDisconnect

from polyloc.app.common.dependencies import get_route_path
from polyloc.app.common.limits import format_body_limit_error
from polyloc.core.text import join_words
from polyloc.errors import InputError, LimitError, ModelError, PolylocError
from polyloc.jobs.errors import (
    DATABASE_UNAVAILABLE_ERRORS,
    BusyError,
    NotFoundError,
    NotReadyError,
    is_disk_full,
)

logger = logging.getLogger(__name__)

# The first match applies, so a subclass precedes its base class.
_STATUS_CODES = {
    LimitError: 413,
    InputError: 422,
    NotFoundError: 404,
    NotReadyError: 409,
    BusyError: 429,
}
_RETRY_AFTER_SECONDS = {429: 30, 503: 5}
_MAX_REPORTED_ERRORS = 5
_MAX_LOCATION_LENGTH = 60


class Problem(BaseModel, title="Problem"):
    detail: str = Field(description="The cause and the remedy, in words for the user.")


def get_status_code(error: PolylocError) -> int:
    """Return the HTTP status for `error`; 503 if the request is not its cause."""
    codes = (code for error_type, code in _STATUS_CODES.items() if isinstance(error, error_type))
    return next(codes, 503)


def describe_error(error: PolylocError) -> str:
    """Return the message for a client. A `ModelError` is for the operator, so it is logged."""
    if isinstance(error, ModelError):
        logger.error("model unavailable", extra={"error": str(error)})
        return "The server cannot load its model. Tell its operator; the log has the details."
    return str(error)


def format_validation_errors(errors: Sequence[Mapping[str, Any]]) -> str:
    """Format pydantic's first errors without their input values, which may contain a sequence."""
    messages = [
        f"{'.'.join(map(str, error['loc']))[:_MAX_LOCATION_LENGTH] or 'body'}: {error['msg']}."
        for error in errors[:_MAX_REPORTED_ERRORS]
    ]
    if len(errors) > _MAX_REPORTED_ERRORS:
        messages.append(f"{len(errors) - _MAX_REPORTED_ERRORS:,} more error(s) are not shown.")
    return " ".join(messages)


def create_error_response(request: Request, error: Exception) -> Response:
    status_code, message = _classify_error(request, error)
    response: Response
    if get_route_path(request.scope).startswith("/api/"):
        response = JSONResponse(Problem(detail=message).model_dump(), status_code)
    else:
        if isinstance(error, RequestValidationError):
            message = _describe_invalid_parameters(error)
        response = request.app.state.render_error_page(request, status_code, message)
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    if status_code in _RETRY_AFTER_SECONDS:
        response.headers["Retry-After"] = str(_RETRY_AFTER_SECONDS[status_code])
    return response


def _describe_invalid_parameters(error: RequestValidationError) -> str:
    """Name the parameters for a page, without pydantic's locations and type names."""
    names = dict.fromkeys(f"“{detail['loc'][:2][-1]}”" for detail in error.errors())
    return (
        f"The value of {join_words(names)} is missing or invalid. "
        "Check that the link is complete, or go back and try again."
    )


def _classify_error(request: Request, error: Exception) -> tuple[int, str]:
    """Return the status code and message for `error`, and log it if it is a server fault."""
    if isinstance(error, HTTPException) and error.status_code == 413:
        return 413, format_body_limit_error(request.scope[MAX_BODY_SIZE_SCOPE_KEY])
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, RequestValidationError):
        return 422, format_validation_errors(error.errors())
    if isinstance(error, PolylocError):
        return get_status_code(error), describe_error(error)
    if isinstance(error, ClientDisconnect):
        return 400, "The connection closed before the request was accepted."
    if is_disk_full(error):
        logger.error("disk full")
        return 507, "The server's disk is full, so nothing was stored. Tell its operator."
    if isinstance(error, DATABASE_UNAVAILABLE_ERRORS):
        logger.warning("database unavailable", extra={"error": type(error).__name__})
        return 503, "The server cannot reach its database now. Try again in a moment."
    logger.error("request failed", exc_info=error)
    return 500, "Internal server error. The server's log has the details."
