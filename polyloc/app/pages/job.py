"""A job's status and result pages, and its rerun, cancel and delete actions."""

from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response
from starlette.concurrency import run_in_threadpool

from polyloc.analysis.scan_track import (
    MIN_DISPLAYED_CHANGE,
    build_heat_map_rows,
    list_displayed_compartments,
)
from polyloc.app.common.analyses import read_scan
from polyloc.app.common.dependencies import JobServiceDep
from polyloc.app.common.submission import create_rerun
from polyloc.app.pages.compare import MAX_COMPARED_PROTEINS
from polyloc.app.pages.rendering import (
    build_job_url,
    create_redirect,
    create_svg_download,
    render_job_page,
)
from polyloc.app.pages.rerun_choices import build_rerun_choices, select_supported_options
from polyloc.app.pages.result_table import ResultTable
from polyloc.errors import InputError
from polyloc.export import FORMATS
from polyloc.jobs.progress import JobState
from polyloc.jobs.results.reader import ResultReader
from polyloc.prediction import Null, Options

router = APIRouter(prefix="/jobs/{job_id}")

OptionalFormField = Annotated[str | None, Form()]


@router.get("")
def show_job(request: Request, job_service: JobServiceDep, job_id: str) -> Response:
    job = job_service.get_status(job_id)
    rerun_choices = build_rerun_choices(job_service, job.provenance, job.records)
    if job.state != JobState.DONE:
        return render_job_page(request, "status", job, rerun_choices=rerun_choices)
    results = job_service.get_results(job_id)
    context = {"formats": FORMATS, "rerun_choices": rerun_choices}
    if job.records == 1:
        [prediction] = results.get_predictions([1])
        return render_job_page(request, "single_protein", job, prediction=prediction, **context)
    query_parameters = request.query_params.multi_items()
    result_table = ResultTable(build_job_url(request, job.id), results, query_parameters)
    if not result_table.error_message and any(not value for _, value in query_parameters):
        # The filter form also submits its empty fields; the canonical URL omits them.
        return create_redirect(result_table.build_page_url())
    return render_job_page(
        request,
        "results",
        job,
        422 if result_table.error_message else 200,
        summary=results.summary,
        result_table=result_table,
        max_compared_proteins=MAX_COMPARED_PROTEINS,
        **_build_scan_context(results),
        **context,
    )


@router.get("/progress")
def show_progress(request: Request, job_service: JobServiceDep, job_id: str) -> Response:
    """Render the fragment of the status page that status.js polls."""
    return render_job_page(request, "progress", job_service.get_status(job_id))


@router.get("/shares.svg")
def download_distribution_chart(job_service: JobServiceDep, job_id: str) -> Response:
    results = job_service.get_results(job_id)
    return create_svg_download(
        "shares",
        "render_distribution",
        provenance=results.provenance,
        call_counts=results.summary.calls,
        scored_count=results.summary.scored,
    )


@router.post("/rerun")
async def rerun_job(
    request: Request,
    job_service: JobServiceDep,
    job_id: str,
    organism: OptionalFormField = None,
    mode: OptionalFormField = None,
    method: OptionalFormField = None,
    null: Annotated[Null | None, Form()] = None,
    idempotency_key: OptionalFormField = None,
) -> Response:
    job = await run_in_threadpool(job_service.get_status, job_id)
    previous = job.options
    requested = Options(
        organism or previous.organism,
        mode or previous.mode,
        method or previous.method,
        null or previous.null,
    )
    supported = select_supported_options(
        job_service.model, organism or job.provenance.organisms[0], requested
    )
    options = replace(supported, mode=mode or supported.mode, method=method or supported.method)
    new_job_id = await create_rerun(request, job_id, options, idempotency_key)
    return create_redirect(build_job_url(request, new_job_id))


@router.post("/cancel")
def cancel_job(request: Request, job_service: JobServiceDep, job_id: str) -> Response:
    job_service.cancel_job(job_id)
    return create_redirect(build_job_url(request, job_id))


@router.get("/delete")
def show_delete_form(request: Request, job_service: JobServiceDep, job_id: str) -> Response:
    job, reruns = job_service.get_status(job_id), job_service.list_reruns(job_id)
    return render_job_page(
        request, "delete", job, reruns=reruns, retained_prefixes=(), is_stale=False
    )


@router.post("/delete")
def delete_job(
    request: Request,
    job_service: JobServiceDep,
    job_id: str,
    retained_prefixes: Annotated[set[str], Form(alias="keep", default_factory=set)],
    listed_prefixes: Annotated[str, Form(alias="listed")] = "",
) -> Response:
    """Delete the job and the reruns that the user did not keep, if the form listed all reruns."""
    job, reruns = job_service.get_status(job_id), job_service.list_reruns(job_id)
    if any(rerun.id_prefix not in listed_prefixes for rerun in reruns):
        return render_job_page(
            request,
            "delete",
            job,
            409,
            reruns=reruns,
            retained_prefixes=retained_prefixes,
            is_stale=True,
        )
    deletion = job_service.delete_job(
        job_id, lambda rerun: rerun.id_prefix not in retained_prefixes
    )
    return render_job_page(request, "deleted", job, deletion=deletion)


def _build_scan_context(results: ResultReader) -> dict[str, Any]:
    """Return the variables of pages/scan.html. `scan` is None if the job is not a scan."""
    with suppress(InputError):
        scan = read_scan(results)
        return {
            "scan": scan,
            "wild_type": results.get_predictions([1])[0],
            "heat_map_rows": build_heat_map_rows(scan),
            "displayed_compartments": list_displayed_compartments(scan),
            "min_displayed_change": MIN_DISPLAYED_CHANGE,
        }
    return {"scan": None}
