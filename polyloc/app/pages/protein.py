"""The page of one protein, its figures as SVG downloads, and the action that scans it."""

import re
from dataclasses import replace
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response

from polyloc.app.common.analyses import create_scan_submission
from polyloc.app.common.dependencies import JobServiceDep
from polyloc.app.common.submission import create_job, run_in_queue
from polyloc.app.pages.rendering import (
    build_job_url,
    create_redirect,
    create_svg_download,
    render_job_page,
)
from polyloc.app.pages.rerun_choices import select_supported_options
from polyloc.export import FORMATS
from polyloc.jobs.errors import NotFoundError
from polyloc.jobs.hashing import hash_strings
from polyloc.jobs.submission import Submission
from polyloc.prediction import Options
from polyloc.report.cell_diagram import build_cell_diagram

router = APIRouter(prefix="/jobs/{job_id}/proteins/{record}")


@router.get("")
def show_protein(
    request: Request, job_service: JobServiceDep, job_id: str, record: int
) -> Response:
    job = job_service.get_status(job_id)
    [prediction] = job_service.get_results(job_id).get_predictions([record])
    return render_job_page(request, "protein", job, prediction=prediction, formats=FORMATS)


@router.post("/scan")
async def scan_protein(
    request: Request,
    job_service: JobServiceDep,
    job_id: str,
    record: int,
    variants: Annotated[str, Form()] = "",
    idempotency_key: Annotated[str, Form()] = "",
) -> Response:
    """Queue a scan of the record, or of the named `variants`, with the job's options."""

    def build_submission() -> Submission:
        results = job_service.get_results(job_id)
        [prediction] = results.get_predictions([record])
        if not prediction.scores:
            raise NotFoundError("This record has no result, so it cannot be scanned.")
        provenance = results.provenance.select_group(prediction)
        options = Options(provenance.organism, provenance.mode, provenance.method, provenance.null)
        options = select_supported_options(job_service.model, provenance.organism, options)
        variant_names = re.findall(r"[^\s,;]+", variants) or None
        submission = create_scan_submission(prediction.protein, options, variant_names)
        return replace(submission, source_job_id=job_id)

    submission = await run_in_queue(request, build_submission)
    # A user may go back and name other variants, with the same page's key.
    request_key = hash_strings(idempotency_key, job_id, str(record), variants)
    scan_job_id = await create_job(request, submission, request_key if idempotency_key else None)
    return create_redirect(build_job_url(request, scan_job_id))


@router.get("/{figure}.svg")
def download_figure(
    job_service: JobServiceDep, job_id: str, record: int, figure: Literal["cell", "track"]
) -> Response:
    results = job_service.get_results(job_id)
    [prediction] = results.get_predictions([record])
    provenance = results.provenance.select_group(prediction)
    file_stem = f"{prediction.id[:60]}-record-{record}-{figure}"
    if figure == "track" and prediction.scores:
        return create_svg_download(file_stem, "render_track", prediction=prediction)
    if not build_cell_diagram(provenance.organism, prediction):
        raise NotFoundError("This record has no such figure.")
    return create_svg_download(
        file_stem, "render_cell", provenance=provenance, prediction=prediction
    )
