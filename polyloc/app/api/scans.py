"""Routes that submit a variant scan as a job, and return its table or plot."""

import io
from typing import Annotated, Any

from fastapi import Request, Response
from pydantic import BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool

from polyloc.analysis.scan_input import select_wild_type
from polyloc.app.api.analysis_response import (
    ANALYSIS_RESPONSES,
    AnalysisFormat,
    create_analysis_response,
)
from polyloc.app.api.jobs import IdempotencyKey, set_location_header
from polyloc.app.api.router import JobId, create_api_router, describe_errors
from polyloc.app.common.analyses import create_scan_submission, read_scan
from polyloc.app.common.dependencies import JobServiceDep
from polyloc.app.common.limits import MAX_SCAN_VARIANT_COUNT
from polyloc.app.common.submission import create_job, run_in_queue
from polyloc.jobs.status import JobStatus
from polyloc.jobs.submission import Submission
from polyloc.pipeline.organism_detection import resolve_protein_organism
from polyloc.prediction import Options
from polyloc.proteins.organisms import AUTO
from polyloc.proteins.reader import ProteinReader

router = create_api_router("Scans")

_EXAMPLE: dict[str, Any] = {
    "fasta": ">p\nMKWVTFISLLLLFSSAYSRGVFRRDTHKSEIAHRFKDLGE",
    "variants": ["L10R", "R24*"],
}


class ScanRequest(BaseModel, title="ScanRequest"):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [_EXAMPLE]})

    fasta: str = Field(description="One protein, as FASTA text.")
    variants: list[str] | None = Field(
        default=None,
        max_length=MAX_SCAN_VARIANT_COUNT,
        description="Variants such as `R495*`. Without them, the whole protein is scanned.",
    )
    window: Annotated[int, Field(ge=1)] | None = Field(
        default=None, description="Residues changed at a time. Default: length / 50, at least 5."
    )
    residues: str | None = Field(
        default=None, max_length=20, description="The residues to substitute. Default: `A`."
    )
    organism: str = Field(default=AUTO, description="`auto` is resolved from the wild type.")
    mode: str | None = None
    method: str | None = None
    name: str = Field(default="", description="A title for the job.")


@router.post(
    "/scans",
    operation_id="submit_scan",
    summary="Submit Scan",
    status_code=202,
    responses=describe_errors(400, 413, 429, 507),
)
async def submit_scan(
    request: Request,
    response: Response,
    scan: ScanRequest,
    job_service: JobServiceDep,
    idempotency_key: IdempotencyKey = None,
) -> JobStatus:
    """Queue a job whose records are the wild type and its variants."""

    def build_submission() -> Submission:
        file = io.BytesIO(scan.fasta.encode(errors="replace"))
        wild_type = select_wild_type(ProteinReader(file, job_service.settings.limits))
        organism = resolve_protein_organism(
            job_service.model, Options(scan.organism, scan.mode), wild_type
        )
        options = Options(organism, scan.mode, scan.method)
        return create_scan_submission(
            wild_type, options, scan.variants, scan.window, scan.residues, scan.name
        )

    submission = await run_in_queue(request, build_submission)
    job_id = await create_job(request, submission, idempotency_key)
    set_location_header(request, response, job_id)
    return await run_in_threadpool(job_service.get_status, job_id)


@router.get(
    "/jobs/{job_id}/scan.{format}",
    operation_id="download_scan",
    summary="Download Scan",
    response_class=Response,
    responses=ANALYSIS_RESPONSES,
)
async def download_scan(
    request: Request, job_id: JobId, format: AnalysisFormat, job_service: JobServiceDep
) -> Response:
    """Each variant's change in score, for a finished job that `POST /scans` made."""

    def create_response() -> Response:
        return create_analysis_response(read_scan(job_service.get_results(job_id)), format)

    return await run_in_queue(request, create_response)
