"""`JobService`, through which the pages and the API access jobs."""

import io
import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing

from polyloc.core.cpu_budget import limit_cpu_time
from polyloc.elements.external.registry import load_element_registry
from polyloc.elements.opinion import Opinion
from polyloc.errors import InputError
from polyloc.jobs.current_model import load_current_model
from polyloc.jobs.errors import JOB_NOT_FOUND_MESSAGE, NotFoundError, NotReadyError
from polyloc.jobs.execution.planner import split_range
from polyloc.jobs.execution.remote_steps import cancel_remote_jobs
from polyloc.jobs.hashing import hash_strings
from polyloc.jobs.progress import UNFINISHED_STATES, JobState
from polyloc.jobs.results.reader import ResultReader
from polyloc.jobs.settings import ServiceSettings
from polyloc.jobs.status import (
    Deletion,
    JobStatus,
    RerunSummary,
    build_job_status,
    build_rerun_summary,
)
from polyloc.jobs.storage import (
    block_store,
    job_ancestry,
    job_repository,
    queue_statistics,
    remote_queue,
)
from polyloc.jobs.storage.block_spool import BlockSpool
from polyloc.jobs.storage.block_store import ProteinOpinions
from polyloc.jobs.storage.database import Database
from polyloc.jobs.storage.job_deletion import open_deletion
from polyloc.jobs.storage.job_repository import JobRecord, QueuedJob, RequestIdentity
from polyloc.jobs.storage.queue_statistics import QueueStatistics
from polyloc.jobs.submission import (
    JobParameters,
    Submission,
    ToolUpload,
    ValidatedJob,
    check_quota,
    enqueue_job,
    find_retried_job_id,
    format_options,
    hash_submission,
    validate_job,
)
from polyloc.model.loader import Model
from polyloc.prediction import Options, Provenance
from polyloc.proteins.protein import Protein
from polyloc.proteins.reader import ProteinReader

log = logging.getLogger(__name__)

_MAX_QUEUE_SNAPSHOT_AGE_SECONDS = 0.5
_RECORDS_PER_READ = 500


class JobService:
    """Submits, reads, cancels and deletes jobs. Methods block, and are thread-safe.

    A method that takes a `job_id` raises `NotFoundError` if that job does not exist.
    """

    def __init__(self, settings: ServiceSettings) -> None:
        self.settings = settings
        self.registry = load_element_registry(settings)
        self.database = Database(settings)
        self.job_enqueued = threading.Event()
        """Set after each new job, so that the scheduler can notify workers without delay."""
        self._queue_snapshot: tuple[float, Sequence[QueuedJob]] = 0, ()

    @property
    def model(self) -> Model:
        return load_current_model(self.settings)

    def submit_job(
        self, submission: Submission, client_address: str, idempotency_key: str | None = None
    ) -> str:
        """Queue a job and return its id. A retry with the same `idempotency_key` gets that id."""
        identity = RequestIdentity(hash_strings(client_address))
        if idempotency_key:
            identity = RequestIdentity(
                identity.client_hash,
                hash_strings(client_address, idempotency_key),
                hash_submission(submission),
            )
        # `enqueue_job` repeats both checks under a lock; here they avoid reading the input.
        with self.database.read() as connection:
            if retried_job_id := find_retried_job_id(connection, identity):
                return retried_job_id
            check_quota(connection, identity.client_hash, 1, self.settings)
        source_id = submission.source_job_id
        source_number = self._get_job(source_id).number if source_id else None
        reader = ProteinReader(submission.file, self.settings.limits, submission.translation)
        with closing(BlockSpool()) as spool:
            validated_job = self._validate_job(reader, submission, spool)
            warnings = [*reader.warnings, *validated_job.pipeline.upload_warnings]
            return self._enqueue_job(validated_job, warnings, identity, source_number)

    def check_client_quota(self, client_address: str, record_count: int) -> None:
        """Raise `BusyError` unless the client may queue a job of `record_count` records."""
        with self.database.read() as connection:
            check_quota(connection, hash_strings(client_address), record_count, self.settings)

    def rerun_job(
        self, job_id: str, options: Options, client_address: str, idempotency_key: str | None = None
    ) -> str:
        """Queue a job with the proteins and external elements of `job_id`, and return its id.

        Opinions that `options` does not affect are copied, not recomputed. A retry with the
        same `job_id`, `options` and `idempotency_key` gets the same id.
        """
        identity = RequestIdentity(hash_strings(client_address))
        if idempotency_key:
            identity = RequestIdentity(
                identity.client_hash,
                hash_strings(client_address, idempotency_key, job_id, format_options(options)),
            )
        with self.database.read() as connection:
            job = job_repository.get_job(connection, job_id)
            if retried_job_id := find_retried_job_id(connection, identity):
                return retried_job_id
            check_quota(connection, identity.client_hash, job.record_count, self.settings)
            stored_uploads = job_repository.read_uploads(connection, job.number)
        parameters = JobParameters(
            options=options,
            name=job.name,
            element_names=self.get_rerun_element_names(job.provenance),
            uploads=[ToolUpload(tool, io.BytesIO(data)) for tool, data in stored_uploads],
        )
        proteins = (protein for protein, _ in self._iter_records(job, 1, job.record_count))
        with closing(BlockSpool()) as spool:
            validated_job = self._validate_job(proteins, parameters, spool)
            return self._enqueue_job(validated_job, job.warnings, identity, job.number)

    def get_rerun_element_names(self, provenance: Provenance) -> list[str]:
        """Return a job's configured elements. Raises `InputError` if one is gone or has moved."""
        destinations = {
            info.name: info.sends_sequences_to
            for info in provenance.elements
            if not info.is_builtin and info.route != "upload"
        }
        element_names = list(destinations)
        for element in self.registry.select_elements(element_names):
            if element.info.sends_sequences_to != destinations[element.info.name]:
                raise InputError(
                    f"Element {element.info.name!r} now runs on a different host than when this "
                    "job was submitted. Submit the proteins again."
                )
        return element_names

    def get_status(self, job_id: str) -> JobStatus:
        with self.database.read() as connection:
            job = job_repository.get_job(connection, job_id)
            # Polling clients share one snapshot of the queue.
            snapshot_time, unfinished_jobs = self._queue_snapshot
            now = time.time()
            is_stale = snapshot_time <= max(job.created_at, now - _MAX_QUEUE_SNAPSHOT_AGE_SECONDS)
            if is_stale and job.state in UNFINISHED_STATES:
                unfinished_jobs = job_repository.list_unfinished_jobs(connection)
                self._queue_snapshot = now, unfinished_jobs
        return build_job_status(job, unfinished_jobs, self.settings.retention_seconds)

    def list_reruns(self, job_id: str) -> list[RerunSummary]:
        """Return the job's reruns at any depth, oldest first."""
        with self.database.read() as connection:
            job = job_repository.get_job(connection, job_id)
            reruns = job_repository.list_reruns(connection, job.number)
        return list(map(build_rerun_summary, reruns))

    def get_results(self, job_id: str) -> ResultReader:
        """Return the job's results, or raise `NotReadyError` unless the job is done."""
        job = self._get_job(job_id)
        if job.state in UNFINISHED_STATES:
            raise NotReadyError(
                f"The job is still {job.state}. Its results are available when it is done."
            )
        if job.state is not JobState.DONE:
            raise NotReadyError(job.error or "The job was cancelled, so it has no results.")
        return ResultReader(self.database, job)

    def iter_opinions(
        self, job_id: str, element_name: str, offset: int = 0, limit: int | None = None
    ) -> Iterator[tuple[Protein, Opinion]]:
        """Stream an element's opinions stored so far, on `limit` records after `offset`."""
        job = self._get_job(job_id)
        element_names = [info.name for info in job.provenance.elements]
        if element_name not in element_names:
            raise NotFoundError(
                f"Element {element_name[:60]!r} not found. "
                f"This job's elements are {', '.join(element_names)}."
            )
        last_record = job.record_count if limit is None else min(job.record_count, offset + limit)
        records = self._iter_records(job, offset + 1, last_record, [element_name])
        return ((protein, opinions[element_name]) for protein, opinions in records if opinions)

    def get_queue_statistics(self) -> QueueStatistics:
        with self.database.read() as connection:
            return queue_statistics.get_queue_statistics(connection)

    def cancel_job(self, job_id: str) -> None:
        """Cancel an unfinished job, also at remote services. A finished job is unchanged."""
        with self.database.write() as connection:
            job = job_repository.get_job(connection, job_id)
            submitted_states = remote_queue.list_submitted_states(connection, job.number)
            job_repository.end_job(connection, job.number, JobState.CANCELLED)
        cancel_remote_jobs(self.registry, submitted_states)

    def delete_job(
        self, job_id: str, should_delete_rerun: Callable[[RerunSummary], bool] = lambda _: False
    ) -> Deletion:
        """Delete a job and the reruns that `should_delete_rerun` selects.

        This removes their sequences, uploads, results and cached opinions, and cancels their
        jobs at remote services.
        """
        submitted_states = []
        with open_deletion(self.database) as (connection, job_numbers):
            job_numbers.append(job_repository.get_job(connection, job_id).number)
            job_ancestry.lock_rerun_tree(connection, job_numbers[0])
            was_rerun = len(job_ancestry.list_lineage(connection, job_numbers[0])) > 1
            deletion = Deletion(was_rerun=was_rerun, deleted_reruns=[], remaining_reruns=[])
            for rerun in job_repository.list_reruns(connection, job_numbers[0]):
                summary = build_rerun_summary(rerun)
                if should_delete_rerun(summary):
                    job_numbers.append(rerun.number)
                    deletion.deleted_reruns.append(summary)
                else:
                    deletion.remaining_reruns.append(summary)
            for job_number in job_numbers:
                submitted_states += remote_queue.list_submitted_states(connection, job_number)
        cancel_remote_jobs(self.registry, submitted_states)
        for job_number in job_numbers:
            log.info("job deleted", extra={"job": job_number})
        return deletion

    def close(self) -> None:
        self.database.close()

    def _get_job(self, job_id: str) -> JobRecord:
        with self.database.read() as connection:
            return job_repository.get_job(connection, job_id)

    def _iter_records(
        self, job: JobRecord, first_record: int, last_record: int, element_names: Sequence[str] = ()
    ) -> Iterator[ProteinOpinions]:
        for batch_range in split_range(first_record, last_record, _RECORDS_PER_READ):
            with self.database.read() as connection:
                records = block_store.read_records(
                    connection, job.number, *batch_range, element_names
                )
            if not records:
                raise NotFoundError(JOB_NOT_FOUND_MESSAGE)
            yield from records

    def _validate_job(
        self, proteins: Iterable[Protein], parameters: JobParameters, spool: BlockSpool
    ) -> ValidatedJob:
        model = self.model
        with limit_cpu_time(self.settings.max_read_seconds):
            return validate_job(proteins, parameters, spool, model, self.registry, self.settings)

    def _enqueue_job(
        self,
        validated_job: ValidatedJob,
        warnings: Iterable[str],
        identity: RequestIdentity,
        source_job_number: int | None = None,
    ) -> str:
        job_id = enqueue_job(
            self.database, self.settings, validated_job, warnings, identity, source_job_number
        )
        self.job_enqueued.set()
        return job_id
