"""Steps that submit to a remote service or poll it, within the service's limits."""

import threading
import time
from collections.abc import Iterable

import sqlalchemy as sql

from polyloc.elements.external.registry import ElementRegistry
from polyloc.elements.external.remote.element import RemoteElement, RetryLater
from polyloc.elements.protocol import Chunk
from polyloc.errors import InputError
from polyloc.jobs.execution.step_context import CommitCallback, StepContext
from polyloc.jobs.hashing import hash_strings
from polyloc.jobs.progress import set_remote_status
from polyloc.jobs.storage import job_repository, remote_queue, step_queue
from polyloc.jobs.storage.database import Database
from polyloc.jobs.storage.job_repository import JobRecord
from polyloc.jobs.storage.step_queue import RemoteState, StepRecord
from polyloc.pipeline.routing import RoutingPipeline
from polyloc.proteins.protein import filter_unskipped

_INTERRUPTED_REASON = "a worker stopped while submitting this protein, which is never sent twice"
# The steps of a service that is no longer configured are admitted, so that they fail with a reason.
_UNCONFIGURED_SERVICE_LIMIT = 1000


def handle_remote_step(context: StepContext) -> CommitCallback:
    """Submit the step's proteins to its remote service, or poll the service once."""
    step = context.step
    if (abort_reason := remote_queue.get_abort_reason(step)) is not None:
        return context.create_failure_commit(abort_reason)
    try:
        (resolved_element,) = context.resolve_elements()
    except InputError as error:
        return context.create_failure_commit(str(error))
    element = context.registry.remote_elements[resolved_element.info.name]
    was_interrupted = step.remote_state is None and step.attempt_count > 1
    if was_interrupted and not element.supports_idempotency:
        return context.create_failure_commit(_INTERRUPTED_REASON)
    with context.database.read() as connection:
        resume_at = remote_queue.get_resume_time(connection, element.service)
    if resume_at > time.time():
        return lambda connection, _: step_queue.release_step(
            connection, step, due_at=resume_at, attempt_count=0
        )

    pipeline, proteins = context.pipeline, filter_unskipped(context.proteins)
    chunk = Chunk(proteins, pipeline.organism)
    if isinstance(pipeline, RoutingPipeline) and proteins:
        # All proteins of the step are in one group.
        [chunk.organism] = pipeline.assign_organisms(proteins[:1])
    idempotency_key = hash_strings(f"{context.job_id}/{step.id}")
    outcome = element.advance_job(chunk, step.remote_state, idempotency_key)
    if isinstance(outcome, RetryLater):
        return _create_retry_commit(step, element, outcome)

    def abort_remaining_steps(connection: sql.Connection, _job: JobRecord) -> None:
        # Otherwise each of them would wait for its own timeout.
        remote_queue.abort_throttled_steps(connection, step, outcome.reason)

    return context.create_opinion_commit(
        {element.info.name: outcome.opinions},
        on_success=abort_remaining_steps if outcome.service_down else None,
    )


def admit_throttled_steps(database: Database, registry: ElementRegistry) -> None:
    """Set throttled steps ready, up to the lowest `max_jobs` among each service's elements."""
    with database.read() as connection:
        services = remote_queue.list_throttled_services(connection)
    for service in services:
        elements = registry.remote_elements.values()
        max_in_flight = min(
            (element.max_jobs for element in elements if element.service == service),
            default=_UNCONFIGURED_SERVICE_LIMIT,
        )
        with database.write() as connection:
            remote_queue.admit_service_steps(connection, service, max_in_flight)


def cancel_remote_jobs(
    registry: ElementRegistry, submitted_states: Iterable[tuple[str, RemoteState]]
) -> None:
    """Cancel each (element name, state) at its service, in a background thread."""
    for element_name, state in submitted_states:
        if element := registry.remote_elements.get(element_name):
            threading.Thread(target=element.cancel_job, args=[state], daemon=True).start()


def _create_retry_commit(
    step: StepRecord, element: RemoteElement, retry: RetryLater
) -> CommitCallback:
    due_at = time.time() + retry.delay_seconds

    def commit_retry(connection: sql.Connection, job: JobRecord) -> None:
        if retry.pause_service:
            remote_queue.pause_service(connection, element.service, due_at)
        if step_queue.release_step(
            connection, step, due_at=due_at, attempt_count=0, remote_state=retry.state
        ):
            progress = set_remote_status(job.progress, element.info.name, retry.detail)
            job_repository.update_job(connection, job.number, progress=progress)

    return commit_retry
