"""The page that compares a job's compartment shares with other jobs', or with a gene list's."""

import re
from collections.abc import Callable
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Request, Response

from polyloc.analysis.enrichment import MAX_SET_COUNT, Comparison
from polyloc.analysis.output import MEDIA_TYPES
from polyloc.app.common.analyses import compare_genes_with_results, compare_results
from polyloc.app.common.attachments import build_attachment_headers
from polyloc.app.common.dependencies import JobServiceDep
from polyloc.app.common.error_handlers import get_status_code
from polyloc.app.common.submission import run_in_queue
from polyloc.app.pages.rendering import render_job_page
from polyloc.errors import InputError
from polyloc.jobs.errors import NotFoundError, NotReadyError
from polyloc.jobs.results.reader import ResultReader
from polyloc.jobs.service import JobService

router = APIRouter(prefix="/jobs/{job_id}/sets")

_JOB_REFERENCE = re.compile(r"(?:.*/jobs/)?([^/?#]*)")
"""Matches a job's id, or the URL of any of its pages."""

DownloadFormat = Literal["tsv", "json", "svg"] | None


@router.get("")
async def compare_jobs(
    request: Request,
    job_service: JobServiceDep,
    job_id: str,
    job: Annotated[list[str] | None, Query(max_length=MAX_SET_COUNT)] = None,
    format: DownloadFormat = None,
) -> Response:
    """Render the forms and, if the parameter `job` is present, the comparison with those jobs."""
    matches = filter(None, (_JOB_REFERENCE.match(text.strip()) for text in job or ()))
    other_ids = list(dict.fromkeys(match[1] for match in matches if match[1] not in ("", job_id)))

    def compare(results: ResultReader) -> Comparison | None:
        if job and not other_ids:
            raise InputError("Choose another job, or paste its link.")
        other_results = list(map(job_service.get_results, other_ids))
        return compare_results([results, *other_results]) if other_results else None

    return await run_in_queue(
        request, lambda: _create_response(request, job_service, job_id, compare, format, other_ids)
    )


@router.post("")
async def compare_genes(
    request: Request,
    job_service: JobServiceDep,
    job_id: str,
    genes: Annotated[str, Form()] = "",
    format: Annotated[DownloadFormat, Form()] = None,
) -> Response:
    def compare(results: ResultReader) -> Comparison:
        return compare_genes_with_results(genes.encode(errors="replace"), results)

    return await run_in_queue(
        request, lambda: _create_response(request, job_service, job_id, compare, format, [], genes)
    )


def _create_response(
    request: Request,
    job_service: JobService,
    job_id: str,
    compare: Callable[[ResultReader], Comparison | None],
    format_name: DownloadFormat,
    other_job_ids: list[str],
    genes: str | None = None,
) -> Response:
    """Return the comparison as a page or, with `format_name`, as a file. Errors keep the input."""
    results = job_service.get_results(job_id)
    comparison, error_message, status_code = None, "", 200
    try:
        comparison = compare(results)
    except (InputError, NotFoundError, NotReadyError) as error:
        error_message, status_code = str(error), get_status_code(error)
    if comparison and format_name:
        headers = build_attachment_headers(f"comparison.{format_name}")
        return Response(comparison.export(format_name), 200, headers, MEDIA_TYPES[format_name])
    return render_job_page(
        request,
        "sets",
        job_service.get_status(job_id),
        status_code,
        comparison=comparison,
        error_message=error_message,
        other_job_ids=other_job_ids,
        genes=genes,
    )
