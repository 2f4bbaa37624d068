"""Claims, runs and commits steps."""

import logging
import time
from collections.abc import Iterable
from functools import lru_cache, partial

import sqlalchemy as sql

from polyloc.elements.external.registry import load_element_registry
from polyloc.jobs.current_model import load_current_model
from polyloc.jobs.errors import (
    DATABASE_UNAVAILABLE_ERRORS,
    JOB_NOT_FOUND_MESSAGE,
    NotFoundError,
    is_disk_full,
)
from polyloc.jobs.execution import retry_policy
from polyloc.jobs.execution.lease_manager import LeaseManager
from polyloc.jobs.execution.retry_policy import build_log_context
from polyloc.jobs.execution.step_context import CommitCallback, StepContext
from polyloc.jobs.execution.step_handlers import STEP_HANDLERS
from polyloc.jobs.settings import ServiceSettings
from polyloc.jobs.storage import heartbeats, job_repository, step_queue
from polyloc.jobs.storage.database import Database
from polyloc.jobs.storage.enums import QueueName
from polyloc.jobs.storage.heartbeats import Heartbeat
from polyloc.jobs.storage.job_repository import JobRecord
from polyloc.jobs.storage.step_queue import StepRecord
from polyloc.model.loader import Model
from polyloc.pipeline.builder import restore_pipeline
from polyloc.pipeline.routing import AnyPipeline

log = logging.getLogger(__name__)

_MAX_CACHED_PIPELINES = 64
_MIN_COMMIT_RETRY_SECONDS = 0.1
_MAX_COMMIT_RETRY_SECONDS = 2


class StepRunner:
    """A thread-safe executor of steps. Create one per process, with a unique `runner_id`."""

    def __init__(self, settings: ServiceSettings, runner_id: str) -> None:
        self.database = Database(settings, durable=False)
        self._runner_id = runner_id
        self._settings = settings
        self._registry = load_element_registry(settings)
        self._leases = LeaseManager(self.database, settings.lease_seconds)
        self._start_job_once = lru_cache(_MAX_CACHED_PIPELINES)(self._start_job)

    def claim_step(self, queue: QueueName) -> StepRecord | None:
        """Lease a step, which the caller must pass to `run_step`.

        Returns None if no step is ready or the database is unavailable.
        """
        model_id = load_current_model(self._settings).id
        try:
            with self.database.write() as connection:
                step = step_queue.claim_step(
                    connection, queue, model_id, self._runner_id, self._settings.lease_seconds
                )
        except DATABASE_UNAVAILABLE_ERRORS as error:
            _log_database_error(error)
            return None
        if step:
            self._leases.add_lease(step.lease_id)
        return step

    def renew_heartbeats(self, queues: Iterable[QueueName]) -> None:
        """Record that this runner claims steps from `queues`, with the current model."""
        model_id = load_current_model(self._settings).id
        with self.database.write() as connection:
            for queue in queues:
                heartbeat = Heartbeat(self._runner_id, queue, model_id)
                heartbeats.renew_heartbeat(connection, heartbeat, self._settings.lease_seconds)

    def run_step(self, step: StepRecord) -> None:
        """Run a claimed step and commit its outcome. Errors are logged, not raised."""
        started_at = time.monotonic()
        try:
            commit = self._attempt_step(step)
            computed_at = time.monotonic()
            self._commit_with_retry(step, commit)
            timings = {
                "work_ms": round(1000 * (computed_at - started_at), 1),
                "commit_ms": round(1000 * (time.monotonic() - computed_at), 1),
            }
            log.debug("step ran", extra=build_log_context(step) | timings)
        except Exception:
            # The step is retried when its lease expires; this attempt is already counted.
            log.exception("step commit failed", extra=build_log_context(step))
        finally:
            self._leases.remove_lease(step.lease_id)

    def _attempt_step(self, step: StepRecord) -> CommitCallback:
        """Run `step` under its timeout. After an error, return a callback that requeues it."""

        def requeue_step(connection: sql.Connection, _job: JobRecord) -> None:
            # The step is not at fault, so this attempt does not count.
            step_queue.release_step(connection, step, attempt_count=step.failure_count)

        self._leases.set_timeout(step.lease_id, self._settings.step_seconds)
        try:
            model = load_current_model(self._settings)
            return self._dispatch_step(step, model) if model.id == step.model_id else requeue_step
        except (*DATABASE_UNAVAILABLE_ERRORS, NotFoundError):
            return requeue_step
        except Exception:
            # A lost lease explains the error: the job may have been deleted during the step.
            if not self._is_lease_valid(step):
                return requeue_step
            log.exception("step failed", extra=build_log_context(step))
            return lambda connection, _: step_queue.release_step(connection, step)
        finally:
            self._leases.set_timeout(step.lease_id, None)

    def _dispatch_step(self, step: StepRecord, model: Model) -> CommitCallback:
        if retry_policy.has_exhausted_attempts(step):
            return retry_policy.create_job_failure_commit(step)
        job_id, pipeline = self._start_job_once(step.job_number, model)
        context = StepContext(
            step,
            job_id,
            pipeline,
            self.database,
            self._registry,
            use_cache=self._settings.cache_entries > 0,
            is_lease_lost=partial(self._leases.is_lease_lost, step.lease_id),
        )
        if commit := retry_policy.isolate_failure(context):
            return commit
        if step.runs_elements:
            # A local command's own timeout must expire before the step's.
            elements = filter(None, map(self._registry.find_enabled_element, context.element_names))
            timeout = self._settings.step_seconds + sum(element.timeout for element in elements)
            self._leases.set_timeout(step.lease_id, timeout)
        return STEP_HANDLERS[step.kind](context)

    def _start_job(self, job_number: int, model: Model) -> tuple[str, AnyPipeline]:
        """Mark a job running, and return its id and its restored pipeline."""
        with self.database.write() as connection:
            job_repository.mark_job_running(connection, job_number)
            job = job_repository.lock_job(connection, job_number)
        if job is None:
            raise NotFoundError(JOB_NOT_FOUND_MESSAGE)
        return job.id, restore_pipeline(model, job.provenance, job.options)

    def _is_lease_valid(self, step: StepRecord) -> bool:
        with self.database.write() as connection:
            lease_seconds = self._settings.lease_seconds
            return bool(step_queue.renew_leases(connection, [step.lease_id], lease_seconds))

    def _commit_with_retry(self, step: StepRecord, commit: CommitCallback) -> None:
        """Retry `commit` while the database is unavailable, so that an outage costs no attempt."""
        retry_seconds = _MIN_COMMIT_RETRY_SECONDS
        while True:
            try:
                with self.database.write() as connection:
                    if job := job_repository.lock_job(connection, step.job_number):
                        commit(connection, job)
                return
            except DATABASE_UNAVAILABLE_ERRORS as error:
                _log_database_error(error)
                time.sleep(retry_seconds)
                retry_seconds = min(2 * retry_seconds, _MAX_COMMIT_RETRY_SECONDS)


def _log_database_error(error: Exception) -> None:
    if is_disk_full(error):
        log.error("database disk is full; jobs resume when space is freed")
    else:
        log.warning("database unavailable", extra={"error": type(error).__name__})
