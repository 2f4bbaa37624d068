"""Routes that compare finished jobs with each other, or a gene list with its job."""

from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from polyloc.analysis.enrichment import MAX_SET_COUNT
from polyloc.app.api.analysis_response import (
    ANALYSIS_RESPONSES,
    AnalysisFormat,
    create_analysis_response,
)
from polyloc.app.api.router import JobId, create_api_router, describe_errors
from polyloc.app.common.analyses import compare_genes_with_results, compare_results
from polyloc.app.common.dependencies import JobServiceDep
from polyloc.app.common.submission import run_in_queue

router = create_api_router("Comparisons")


class ComparisonQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    job: list[Annotated[str, StringConstraints(max_length=100)]] = Field(
        min_length=2, max_length=MAX_SET_COUNT, description="The id of each finished job."
    )


@router.get(
    "/comparison.{format}",
    operation_id="compare_jobs",
    summary="Compare Jobs",
    response_class=Response,
    responses=ANALYSIS_RESPONSES,
)
async def compare_jobs(
    request: Request,
    format: AnalysisFormat,
    query: Annotated[ComparisonQuery, Query()],
    job_service: JobServiceDep,
) -> Response:
    """Each job's compartment shares, tested against those of the other jobs."""

    def create_response() -> Response:
        comparison = compare_results(list(map(job_service.get_results, query.job)))
        return create_analysis_response(comparison, format)

    return await run_in_queue(request, create_response)


@router.post(
    "/jobs/{job_id}/enrichment.{format}",
    operation_id="compare_gene_list",
    summary="Compare Gene List",
    response_class=Response,
    responses=ANALYSIS_RESPONSES | describe_errors(413),
    openapi_extra={
        "requestBody": {"required": True, "content": {"text/plain": {"schema": {"type": "string"}}}}
    },
)
async def compute_enrichment(
    request: Request, job_id: JobId, format: AnalysisFormat, job_service: JobServiceDep
) -> Response:
    """The shares of the proteins that the body names, tested against the job's other proteins.

    The body is plain text, with one id, accession or gene name per line. It is not stored.
    """
    body = await request.body()

    def create_response() -> Response:
        comparison = compare_genes_with_results(body, job_service.get_results(job_id))
        return create_analysis_response(comparison, format)

    return await run_in_queue(request, create_response)
