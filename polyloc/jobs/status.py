"""A job's status as the API and the pages show it: progress, queue position and remaining time."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, Field

from polyloc.elements.protocol import ElementInfo
from polyloc.jobs.execution.planner import PRIORITY_DELAY_PER_CORE_SECOND
from polyloc.jobs.progress import MAX_SECONDS_PER_COST, UNFINISHED_STATES, JobState
from polyloc.jobs.storage.job_repository import JobRecord, QueuedJob
from polyloc.prediction import Options, Provenance

# A `Literal`, because an enum class would become a named schema in the OpenAPI document.
_InlineJobState = Literal[
    JobState.QUEUED, JobState.RUNNING, JobState.DONE, JobState.FAILED, JobState.CANCELLED
]

_MAX_UNFINISHED_PROGRESS = 0.99
# In hexadecimal digits. The remaining 96 bits of the id stay secret.
_ID_PREFIX_LENGTH = 8


class ElementStatus(BaseModel):
    name: str
    route: str
    state: _InlineJobState = Field(description="`failed` only if it failed for every protein.")
    done: int = Field(description="Proteins that it has answered for, failures included.")
    failed: int
    abstained: int = 0
    total: int
    reason: str = Field(description="Why it first failed, or what a remote element waits for.")


class JobStatus(BaseModel):
    id: str = Field(description="Whoever knows it can read and delete the job.")
    name: str
    state: _InlineJobState
    error: str | None = Field(description="Why the job failed.")
    progress: float = Field(description="From 0 to 1.")
    queue_position: int | None = Field(description="While queued; 1 is the next job to start.")
    seconds_left: int | None = Field(description="An estimate, if one can be made.")
    elements: list[ElementStatus]
    records: int
    skipped: int = Field(description="Records that hold no protein that can be predicted.")
    warnings: list[str]
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    expires_at: datetime | None = Field(description="When the finished job will be deleted.")
    options: Options
    provenance: Provenance

    @property
    def silent_elements(self) -> list[str]:
        """Names of the elements that abstained or failed for every protein."""
        return [item.name for item in self.elements if item.abstained + item.failed == item.total]


class RerunSummary(BaseModel):
    """A rerun without its id, because anyone who has the source's id may have created it."""

    id_prefix: str = Field(description=f"The first {_ID_PREFIX_LENGTH} characters of its id.")
    state: _InlineJobState
    options: Options = Field(description="The options in effect, with defaults resolved.")
    created_at: datetime


class Deletion(BaseModel):
    was_rerun: bool = Field(description="If true, its source may still have the same sequences.")
    deleted_reruns: list[RerunSummary]
    remaining_reruns: list[RerunSummary] = Field(
        description="Each still has a copy of the sequences and uploads."
    )


def build_rerun_summary(rerun: JobRecord) -> RerunSummary:
    provenance = rerun.provenance
    return RerunSummary(
        id_prefix=rerun.id[:_ID_PREFIX_LENGTH],
        state=rerun.state,
        options=Options(provenance.organism, provenance.mode, provenance.method, provenance.null),
        created_at=datetime.fromtimestamp(rerun.created_at, UTC),
    )


def build_job_status(
    job: JobRecord, unfinished_jobs: Sequence[QueuedJob], retention_seconds: float | None
) -> JobStatus:
    """Build the status of `job`. `unfinished_jobs` may be slightly older than `job`."""
    elements = [_build_element_status(job, info) for info in job.provenance.elements]
    other_jobs = [other for other in unfinished_jobs if other.number != job.number]
    is_unfinished = job.state in UNFINISHED_STATES
    expires_at = None
    if job.finished_at and retention_seconds:
        expires_at = job.finished_at + retention_seconds
    return JobStatus(
        id=job.id,
        name=job.name,
        state=job.state,
        error=job.error,
        progress=1 if job.state is JobState.DONE else _compute_progress_fraction(elements),
        queue_position=_get_queue_position(job, other_jobs),
        seconds_left=_estimate_seconds_left(job, other_jobs, elements) if is_unfinished else None,
        elements=elements,
        records=job.record_count,
        skipped=job.skipped_count,
        warnings=job.warnings
        + (job.provenance.list_warnings() if job.state is JobState.DONE else []),
        created_at=datetime.fromtimestamp(job.created_at, UTC),
        started_at=_convert_timestamp(job.started_at),
        finished_at=_convert_timestamp(job.finished_at),
        expires_at=_convert_timestamp(expires_at),
        options=job.options,
        provenance=job.provenance,
    )


def _build_element_status(job: JobRecord, info: ElementInfo) -> ElementStatus:
    progress = job.progress[info.name]
    state = job.state
    if progress["done"] == job.protein_count:
        state = JobState.FAILED if progress["failed"] == job.protein_count else JobState.DONE
    elif state is JobState.FAILED:
        state = JobState.CANCELLED
    return ElementStatus(
        name=info.name, route=info.route, state=state, total=job.protein_count, **progress
    )


def _compute_progress_fraction(elements: Sequence[ElementStatus]) -> float:
    fractions = [element.done / element.total for element in elements if element.route != "upload"]
    return round(min(sum(fractions) / len(fractions), _MAX_UNFINISHED_PROGRESS), 4)


def _get_queue_position(job: JobRecord, other_jobs: Sequence[QueuedJob]) -> int | None:
    if job.state is not JobState.QUEUED:
        return None
    return 1 + sum(
        other.state is JobState.QUEUED and other.priority <= job.priority for other in other_jobs
    )


def _estimate_seconds_left(
    job: JobRecord, other_jobs: Sequence[QueuedJob], elements: Sequence[ElementStatus]
) -> int | None:
    """Convert the cost of all queued steps, up to the job's last, to seconds.

    A remote element's own rate is a lower bound. Returns None until that rate is measurable.
    """
    last_priority = job.created_at + PRIORITY_DELAY_PER_CORE_SECOND * job.cost
    remaining_cost = job.cost - job.completed_cost
    for other in other_jobs:
        preceding_cost = max(last_priority - other.priority, 0) / PRIORITY_DELAY_PER_CORE_SECOND
        remaining_cost += min(preceding_cost, other.cost - other.completed_cost)
    estimates = [remaining_cost * _estimate_seconds_per_cost([job, *other_jobs])]
    now = time.time()
    elapsed_seconds = now - (job.started_at or now)
    for element in elements:
        if element.route == "remote" and element.done < element.total:
            if not element.done:
                return None
            estimates.append(elapsed_seconds * (element.total / element.done - 1))
    return max(round(max(estimates)), 1)


def _estimate_seconds_per_cost(jobs: Sequence[JobRecord | QueuedJob]) -> float:
    """Return the wall seconds per core-second of cost: nominally 1, corrected by the running jobs.

    The first steps include model loading, which does not recur. A slowdown therefore counts in
    proportion to the completed fraction of the work, up to `MAX_SECONDS_PER_COST`.
    """
    cost_per_second = completed_cost = total_cost = 0.0
    for job in jobs:
        if job.active_seconds:
            cost_per_second += job.completed_cost / max(job.active_seconds, 0.1)
            completed_cost += job.completed_cost
            total_cost += job.cost
    if not cost_per_second:
        return 1
    measured = 1 / cost_per_second
    completed_fraction = completed_cost / max(total_cost, completed_cost)
    return min(measured, 1 + completed_fraction * (measured - 1), MAX_SECONDS_PER_COST)


def _convert_timestamp(timestamp: float | None) -> datetime | None:
    return None if timestamp is None else datetime.fromtimestamp(timestamp, UTC)
