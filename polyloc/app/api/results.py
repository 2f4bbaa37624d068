"""Routes that return a job's predictions and opinions, paginated or as files."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal
from urllib.parse import unquote_plus

from fastapi import Depends, Path, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from polyloc.app.api.opinions import OPINION_MEDIA_TYPES, write_opinions
from polyloc.app.api.router import JobId, ResponseSchemas, create_api_router, describe_errors
from polyloc.app.common.attachments import build_attachment_headers
from polyloc.app.common.dependencies import JobServiceDep
from polyloc.app.common.limits import MAX_PAGE_SIZE
from polyloc.errors import InputError, validate_choice
from polyloc.export import FORMATS
from polyloc.export.json_document import PredictionRecord
from polyloc.filtering.language import NonNegativeCount
from polyloc.jobs.errors import NotFoundError
from polyloc.jobs.results.query import ResultQuery
from polyloc.jobs.results.summary import Summary
from polyloc.prediction import Selection

router = create_api_router("Results")

_RESULT_ERRORS = describe_errors(404, 409)
_MAX_FILTER_NAME_LENGTH = 80
_INPUT_EXTENSION = re.compile(r"(\.(fasta|faa|fa|pep|txt))?(\.gz)?$")


class PaginatedQuery(ResultQuery):
    offset: NonNegativeCount = 0
    limit: int = Field(default=100, ge=0, le=MAX_PAGE_SIZE)


class ResultPage(BaseModel, title="ResultPage"):
    total: int = Field(description="How many records pass the filters.")
    offset: int
    limit: int
    predictions: list[PredictionRecord]


def _validate_parameter_names(request: Request) -> None:
    """Reject a repeated parameter, of which FastAPI would silently use the last value."""
    PaginatedQuery.validate_parameter_names(name for name, _ in request.query_params.multi_items())


def _describe_download(*media_types: str) -> ResponseSchemas:
    content: dict[str, Any] = {media_type.partition(";")[0]: {} for media_type in media_types}
    return {200: {"description": "The file, streamed.", "content": content}}


@router.get(
    "/jobs/{job_id}/summary",
    operation_id="job_summary",
    summary="Job Summary",
    responses=_RESULT_ERRORS,
)
def get_job_summary(job_id: JobId, job_service: JobServiceDep) -> Summary:
    """How many proteins were called in each compartment, and in each combination."""
    return job_service.get_results(job_id).summary


@router.get(
    "/jobs/{job_id}/results",
    operation_id="page_of_results",
    summary="Page Of Results",
    dependencies=[Depends(_validate_parameter_names)],
    responses=_RESULT_ERRORS,
)
def list_results(
    job_id: JobId, query: Annotated[PaginatedQuery, Query()], job_service: JobServiceDep
) -> ResultPage:
    """Search, filter, sort and page the predictions."""
    results = job_service.get_results(job_id)
    page = results.get_page(query, query.offset, query.limit)
    return ResultPage(
        total=page.total_count,
        offset=query.offset,
        limit=query.limit,
        predictions=[
            PredictionRecord.from_prediction(item, results.provenance) for item in page.predictions
        ],
    )


@router.get(
    "/jobs/{job_id}/results/{record}",
    operation_id="one_result",
    summary="One Result",
    responses=_RESULT_ERRORS,
)
def get_result(
    job_id: JobId,
    record: Annotated[int, Path(description="Its place in the input, from 1.")],
    job_service: JobServiceDep,
) -> PredictionRecord:
    """One protein's prediction, with every element's opinion."""
    results = job_service.get_results(job_id)
    [prediction] = results.get_predictions([record])
    return PredictionRecord.from_prediction(prediction, results.provenance)


@router.get(
    "/jobs/{job_id}/results.{format}",
    operation_id="download_results",
    summary="Download Results",
    dependencies=[Depends(_validate_parameter_names)],
    response_class=StreamingResponse,
    responses=_RESULT_ERRORS
    | _describe_download(*(file_format.media_type for file_format in FORMATS.values())),
)
def download_results(
    job_id: JobId,
    format: Annotated[str, Path(json_schema_extra={"enum": [*FORMATS]})],
    query: Annotated[ResultQuery, Query()],
    job_service: JobServiceDep,
) -> StreamingResponse:
    """All predictions as a file, or those that pass the filters."""
    try:
        file_format = FORMATS[validate_choice("format", format, FORMATS)]
    except InputError as error:
        raise NotFoundError(str(error)) from None
    results = job_service.get_results(job_id)
    selected = results.select_predictions(query)
    blocks = file_format.write(selected.provenance, selected.predictions, selected.warnings)
    stem = _INPUT_EXTENSION.sub("", results.job_name, count=1)
    suffix = _format_selection_suffix(selected.provenance.selection)
    file_name = f"{stem}-polyloc{suffix}.{file_format.extension}"
    return _create_download(blocks, file_name, file_format.media_type)


@router.get(
    "/jobs/{job_id}/elements/{element}.{format}",
    operation_id="download_opinions",
    summary="Download Opinions",
    response_class=StreamingResponse,
    responses=describe_errors(404) | _describe_download(*OPINION_MEDIA_TYPES.values()),
)
def download_opinions(
    job_id: JobId, element: str, format: Literal["tsv", "json", "txt"], job_service: JobServiceDep
) -> StreamingResponse:
    """One element's own output, for the proteins that it has done so far.

    `txt` has an outside tool's own lines.
    """
    opinions = job_service.iter_opinions(job_id, element)
    element_infos = job_service.get_status(job_id).provenance.elements
    info = next(info for info in element_infos if info.name == element)
    blocks = write_opinions(format, info, opinions)
    return _create_download(blocks, f"{element}.{format}", OPINION_MEDIA_TYPES[format])


def _format_selection_suffix(selection: Selection | None) -> str:
    """Return the part of a file name that identifies the filter, as `-secretome-31-of-450`."""
    if selection is None:
        return ""
    filter_text = unquote_plus(selection.filter).replace("&", "-")[:_MAX_FILTER_NAME_LENGTH]
    return f"-{filter_text}-{selection.record_count}-of-{selection.total_count}"


def _create_download(blocks: Iterator[bytes], file_name: str, media_type: str) -> StreamingResponse:
    headers = build_attachment_headers(file_name)
    return StreamingResponse(blocks, media_type=media_type, headers=headers)
