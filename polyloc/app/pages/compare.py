"""The page that compares several proteins of a job."""

import threading
from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from polyloc.app.common.dependencies import JobServiceDep
from polyloc.app.common.error_handlers import describe_error
from polyloc.app.pages.rendering import render_job_page
from polyloc.errors import InputError, PolylocError
from polyloc.jobs.errors import BusyError
from polyloc.model.loader import Model
from polyloc.pipeline.full_length import rescore_full_length
from polyloc.prediction import Prediction, Provenance
from polyloc.report.comparison import (
    compare_sequences,
    has_identical_encoder_inputs,
    summarize_comparison,
)

router = APIRouter(prefix="/jobs/{job_id}")

MAX_COMPARED_PROTEINS = 6

# Rescoring runs in the web process, so only one request at a time may use the encoder.
_ENCODER_LOCK = threading.Lock()
_LOCK_TIMEOUT_SECONDS = 5


@router.get("/compare")
def show_comparison(
    request: Request,
    job_service: JobServiceDep,
    job_id: str,
    record: Annotated[list[int] | None, Query()] = None,
) -> Response:
    job = job_service.get_status(job_id)
    record_numbers = list(dict.fromkeys(record or ()))
    predictions: list[Prediction] = []
    if len(record_numbers) <= MAX_COMPARED_PROTEINS:
        selected = job_service.get_results(job_id).get_predictions(record_numbers)
        predictions = [prediction for prediction in selected if prediction.scores]
    if len(predictions) < 2:
        raise InputError(
            f"Tick from 2 to {MAX_COMPARED_PROTEINS} proteins that have a result, "
            "then press Compare."
        )
    is_rescored, rescoring_error = False, ""
    if has_identical_encoder_inputs(predictions):
        try:
            predictions = _rescore_with_lock(job_service.model, job.provenance, predictions)
            is_rescored = True
        except PolylocError as error:
            rescoring_error = describe_error(error)
    reference, *variants = (prediction.protein.sequence for prediction in predictions)
    return render_job_page(
        request,
        "compare",
        job,
        predictions=predictions,
        differences=[None, *(compare_sequences(reference, variant) for variant in variants)],
        summary=summarize_comparison(predictions),
        is_rescored=is_rescored,
        rescoring_error=rescoring_error,
    )


def _rescore_with_lock(
    model: Model, provenance: Provenance, predictions: Sequence[Prediction]
) -> list[Prediction]:
    if not _ENCODER_LOCK.acquire(timeout=_LOCK_TIMEOUT_SECONDS):
        raise BusyError(
            f"Timed out after {_LOCK_TIMEOUT_SECONDS} s waiting for the encoder. Reload the page."
        )
    try:
        return rescore_full_length(model, provenance, predictions)
    finally:
        _ENCODER_LOCK.release()
