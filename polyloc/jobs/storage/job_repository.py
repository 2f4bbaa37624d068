"""Job records, and the statements on the `jobs` and `uploads` tables."""

import logging
import re
import secrets
import time
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Literal, NamedTuple, TypedDict, Unpack

import sqlalchemy as sql

from polyloc.jobs.errors import JOB_NOT_FOUND_MESSAGE, NotFoundError
from polyloc.jobs.progress import UNFINISHED_STATES, JobProgress, JobState
from polyloc.jobs.storage.job_ancestry import select_descendants
from polyloc.jobs.storage.tables import jobs, steps, uploads
from polyloc.prediction import Options, Provenance

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class JobRecord:
    """A row of `jobs`. Costs are estimated core-seconds."""

    number: int
    """The primary key, which may be logged."""
    id: str
    """The secret in the job's URL, which must never be logged."""
    name: str
    state: JobState
    error: str | None
    request_hash: str | None
    options: Options
    model_id: str
    provenance: Provenance
    warnings: list[str]
    record_count: int
    skipped_count: int
    progress: JobProgress
    cost: float
    completed_cost: float
    active_seconds: float
    """The wall time in which `completed_cost` was completed, without downtime."""
    priority: float
    """The priority of the last completed CPU step or, before that, of the first step."""
    created_at: float
    started_at: float | None
    last_progress_at: float
    finished_at: float | None

    @property
    def protein_count(self) -> int:
        """The number of records that are not skipped."""
        return self.record_count - self.skipped_count


class JobChanges(TypedDict, total=False):
    """The columns that `update_job` may set."""

    model_id: str
    provenance: Provenance
    progress: JobProgress
    cost: float
    completed_cost: float
    active_seconds: float
    priority: float
    last_progress_at: float


class QueuedJob(NamedTuple):
    """The fields of an unfinished job that queue positions and time estimates need."""

    number: int
    state: JobState
    cost: float
    completed_cost: float
    active_seconds: float
    priority: float


@dataclass(frozen=True)
class RequestIdentity:
    """Hashes of a request's client address, Idempotency-Key and content."""

    client_hash: str
    idempotency_key: str | None = None
    request_hash: str | None = None


class StoredUpload(NamedTuple):
    tool: str
    data: bytes


_JOB_ID_PATTERN = re.compile(r"[0-9a-f]{32}")
_IS_UNFINISHED = jobs.c.state.in_(UNFINISHED_STATES)

# Statements that run for every step or status request are built once.
_SELECT_JOB = sql.select(*(jobs.c[field.name] for field in fields(JobRecord)))
_SELECT_BY_ID = _SELECT_JOB.where(jobs.c.id == sql.bindparam("job_id"))
_HAS_NUMBER = jobs.c.number == sql.bindparam("job_number")
_LOCK_BY_NUMBER = _SELECT_JOB.where(_HAS_NUMBER).with_for_update(key_share=True)
_SELECT_QUEUED = sql.select(*(jobs.c[name] for name in QueuedJob._fields)).where(_IS_UNFINISHED)
_UPDATE_JOB = sql.update(jobs).where(_HAS_NUMBER)


def insert_job(
    connection: sql.Connection,
    identity: RequestIdentity,
    *,
    name: str,
    options: Options,
    provenance: Provenance,
    warnings: list[str],
    record_count: int,
    skipped_count: int,
    progress: JobProgress,
) -> JobRecord:
    """Insert a queued job with a random id and no steps."""
    now = time.time()
    statement = sql.insert(jobs).values(
        id=secrets.token_hex(16),
        name=name,
        state=JobState.QUEUED,
        client_hash=identity.client_hash,
        idempotency_key=identity.idempotency_key,
        request_hash=identity.request_hash,
        options=options,
        model_id=provenance.model_id,
        provenance=provenance,
        warnings=warnings,
        record_count=record_count,
        skipped_count=skipped_count,
        progress=progress,
        cost=0,
        completed_cost=0,
        priority=now,
        created_at=now,
        last_progress_at=now,
    )
    return JobRecord(*connection.execute(statement.returning(*_SELECT_JOB.selected_columns)).one())


def get_job(connection: sql.Connection, job_id: str) -> JobRecord:
    """Return the job with `job_id`, which may be any string, or raise `NotFoundError`."""
    if _JOB_ID_PATTERN.fullmatch(job_id) and (
        row := connection.execute(_SELECT_BY_ID, {"job_id": job_id}).first()
    ):
        return JobRecord(*row)
    raise NotFoundError(JOB_NOT_FOUND_MESSAGE)


def lock_job(connection: sql.Connection, job_number: int) -> JobRecord | None:
    """Lock a job's row until the transaction ends. Return None if the job was deleted."""
    row = connection.execute(_LOCK_BY_NUMBER, {"job_number": job_number}).first()
    return JobRecord(*row) if row else None


def find_job_by_idempotency_key(
    connection: sql.Connection, idempotency_key: str
) -> JobRecord | None:
    statement = _SELECT_JOB.where(jobs.c.idempotency_key == idempotency_key)
    row = connection.execute(statement).first()
    return JobRecord(*row) if row else None


def list_reruns(connection: sql.Connection, job_number: int) -> list[JobRecord]:
    """Return a job's reruns at any depth, oldest first."""
    statement = _SELECT_JOB.where(jobs.c.number.in_(select_descendants(job_number)))
    return [JobRecord(*row) for row in connection.execute(statement.order_by(jobs.c.number))]


def list_unfinished_jobs(connection: sql.Connection) -> list[QueuedJob]:
    return [QueuedJob(*row) for row in connection.execute(_SELECT_QUEUED)]


def list_unfinished_record_counts(connection: sql.Connection, client_hash: str) -> list[int]:
    """Return the record count of each unfinished job of one client."""
    statement = sql.select(jobs.c.record_count).where(
        _IS_UNFINISHED, jobs.c.client_hash == client_hash
    )
    return list(connection.scalars(statement))


def list_unfinished_model_ids(connection: sql.Connection) -> set[str]:
    return set(connection.scalars(sql.select(jobs.c.model_id).where(_IS_UNFINISHED).distinct()))


def list_idle_job_numbers(
    connection: sql.Connection, model_id: str, idle_since: float
) -> list[int]:
    """Return the unfinished jobs on `model_id` that made no progress after `idle_since`."""
    statement = sql.select(jobs.c.number).where(
        _IS_UNFINISHED, jobs.c.model_id == model_id, jobs.c.last_progress_at < idle_since
    )
    return list(connection.scalars(statement))


def list_expired_job_numbers(
    connection: sql.Connection, finished_before: float, limit: int
) -> list[int]:
    statement = sql.select(jobs.c.number).where(jobs.c.finished_at < finished_before)
    return list(connection.scalars(statement.limit(limit)))


def update_job(connection: sql.Connection, job_number: int, **changes: Unpack[JobChanges]) -> None:
    connection.execute(_UPDATE_JOB, {"job_number": job_number, **changes})


def mark_job_running(connection: sql.Connection, job_number: int) -> None:
    """Record the start of a queued job. A job in any other state is unchanged."""
    statement = sql.update(jobs).where(jobs.c.number == job_number, jobs.c.state == JobState.QUEUED)
    connection.execute(statement.values(state=JobState.RUNNING, started_at=time.time()))


def end_job(
    connection: sql.Connection,
    job_number: int,
    state: Literal[JobState.DONE, JobState.FAILED, JobState.CANCELLED],
    error: str | None = None,
) -> None:
    """Set an unfinished job's final state and delete its steps, which revokes their leases."""
    statement = (
        sql.update(jobs)
        .where(jobs.c.number == job_number, _IS_UNFINISHED)
        .values(state=state, error=error, finished_at=time.time(), client_hash=None)
    )
    if connection.execute(statement).rowcount:
        connection.execute(sql.delete(steps).where(steps.c.job_number == job_number))
        log.info("job ended", extra={"job": job_number, "state": state})


def delete_job(connection: sql.Connection, job_number: int) -> None:
    """Delete a job and, by cascade, its rows in all other tables."""
    connection.execute(sql.delete(jobs).where(jobs.c.number == job_number))


def insert_uploads(
    connection: sql.Connection, job_number: int, job_uploads: Iterable[StoredUpload]
) -> None:
    """Insert `job_uploads` one at a time, so that an iterator need hold only one in memory."""
    for position, upload in enumerate(job_uploads):
        row = {"job_number": job_number, "position": position, **upload._asdict()}
        connection.execute(sql.insert(uploads), row)


def read_uploads(connection: sql.Connection, job_number: int) -> list[StoredUpload]:
    statement = sql.select(uploads.c.tool, uploads.c.data).where(uploads.c.job_number == job_number)
    rows = connection.execute(statement.order_by(uploads.c.position))
    return [StoredUpload(*row) for row in rows]
