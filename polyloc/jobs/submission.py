"""Job requests: validation, idempotency, quotas and insertion.

A request is validated in full before anything is stored, and is stored in one transaction.
"""

import hashlib
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched
from typing import IO, NamedTuple

import sqlalchemy as sql

from polyloc.core.cancellation import raise_if_cancelled
from polyloc.core.cpu_budget import extend_cpu_budget
from polyloc.core.files import hash_file
from polyloc.elements.external.registry import ElementRegistry
from polyloc.elements.protocol import has_slow_builtin
from polyloc.errors import InputError, LimitError
from polyloc.jobs.errors import JOB_NOT_FOUND_MESSAGE, BusyError, FieldError, NotFoundError
from polyloc.jobs.execution.planner import plan_steps, split_into_chunks
from polyloc.jobs.progress import JobProgress, create_progress, update_progress
from polyloc.jobs.settings import ServiceSettings
from polyloc.jobs.storage import block_store, job_ancestry, job_repository
from polyloc.jobs.storage.block_spool import BlockSpool, SpooledProteins
from polyloc.jobs.storage.database import Database, acquire_advisory_lock
from polyloc.jobs.storage.job_repository import JobRecord, RequestIdentity, StoredUpload
from polyloc.model.loader import Model
from polyloc.pipeline.builder import RequestError, build_pipeline
from polyloc.pipeline.routing import AnyPipeline
from polyloc.prediction import Options
from polyloc.proteins.protein import Protein, filter_unskipped
from polyloc.proteins.translation import Translation

log = logging.getLogger(__name__)

_MAX_NAME_LENGTH = 200
_BLOCKS_PER_INSERT = 100
_CPU_SECONDS_PER_PROTEIN = 2e-4
_CPU_SECONDS_PER_RESIDUE = 5e-7


class ToolUpload(NamedTuple):
    """Another predictor's result file."""

    tool: str
    """`TOOL` or `NAME:TOOL`."""
    file: IO[bytes]


@dataclass(frozen=True, kw_only=True)
class JobParameters:
    """A job request without its proteins."""

    options: Options = field(default_factory=Options)
    name: str = ""
    element_names: Sequence[str] | None = None
    """The configured external elements to run. None selects the operator's defaults."""
    uploads: Sequence[ToolUpload] = ()


@dataclass(frozen=True)
class Submission(JobParameters):
    file: IO[bytes]
    """The proteins, as a seekable file that may be gzipped."""
    translation: Translation | None = None
    source_job_id: str | None = None
    """The job from which the proteins derive, whose deletion page then lists this job."""


@dataclass(frozen=True)
class ValidatedJob:
    parameters: JobParameters
    pipeline: AnyPipeline
    spool: BlockSpool
    """The blocks of the proteins and of the uploads' opinions."""
    record_count: int
    skipped_count: int
    progress: JobProgress


def format_options(options: Options) -> str:
    """Format `options` for a stored hash. Append a new option only if it is not at its default."""
    return (
        f"Options(organism={options.organism!r}, mode={options.mode!r}, "
        f"method={options.method!r}, null={options.null!r})"
    )


def hash_submission(submission: Submission) -> str:
    """Return the hash that tells a retry from another request with the same Idempotency-Key.

    Hashes are stored, so the hashed text of a request must never change.
    """
    element_names = submission.element_names
    parts = [
        format_options(submission.options),
        repr(None if element_names is None else list(element_names)),
        repr(hash_file(submission.file)),
        *(repr((upload.tool, hash_file(upload.file))) for upload in submission.uploads),
    ]
    if translation := submission.translation:
        parts.append(repr((translation.nucleotide_type, translation.genetic_code)))
    return hashlib.sha256(f"[{', '.join(parts)}]".encode()).hexdigest()


def find_retried_job_id(connection: sql.Connection, identity: RequestIdentity) -> str | None:
    """Return the id of the job that the same request created earlier, if any."""
    if identity.idempotency_key is None:
        return None
    job = job_repository.find_job_by_idempotency_key(connection, identity.idempotency_key)
    if job and job.request_hash != identity.request_hash:
        raise InputError("This Idempotency-Key was used for a different submission. Use a new key.")
    return job.id if job else None


def check_quota(
    connection: sql.Connection, client_hash: str, record_count: int, settings: ServiceSettings
) -> None:
    """Raise `BusyError` unless the client may queue another job of `record_count` records."""
    queued_counts = job_repository.list_unfinished_record_counts(connection, client_hash)
    remedy = "Wait for one of your jobs to finish, or cancel one."
    if len(queued_counts) >= settings.max_queued_jobs:
        raise BusyError(
            f"You have {len(queued_counts):,} unfinished jobs, "
            f"and the limit is {settings.max_queued_jobs:,}. {remedy}"
        )
    if queued_counts and sum(queued_counts) + record_count > settings.max_queued_records:
        raise BusyError(
            f"Your unfinished jobs contain {sum(queued_counts):,} records, and this job would "
            f"exceed the limit of {settings.max_queued_records:,}. {remedy}"
        )


def validate_job(
    proteins: Iterable[Protein],
    parameters: JobParameters,
    spool: BlockSpool,
    model: Model,
    registry: ElementRegistry,
    settings: ServiceSettings,
) -> ValidatedJob:
    """Write `proteins` and the uploads' opinions to `spool`, and build the job's pipeline."""
    record_count = skipped_count = 0
    for chunk in split_into_chunks(proteins):
        raise_if_cancelled()
        extend_cpu_budget(_compute_cpu_allowance(chunk, len(parameters.uploads)))
        spool.add_block(block_store.encode_protein_block(chunk))
        record_count += len(chunk)
        skipped_count += sum(protein.skipped for protein in chunk)
    # A rerun's files were accepted before, possibly under another limit.
    max_results = record_count + settings.max_extra_results
    try:
        pipeline = build_pipeline(
            model,
            parameters.options,
            SpooledProteins(spool),
            registry=registry,
            element_names=parameters.element_names,
            uploads=parameters.uploads,
            max_upload_bytes=settings.max_unpacked_bytes,
            max_upload_results=max_results if isinstance(parameters, Submission) else None,
            protein_count=record_count - skipped_count,
        )
    except RequestError as error:
        raise FieldError(error.field, str(error)) from error
    if has_slow_builtin(pipeline.elements) and record_count > settings.max_accurate_records:
        raise LimitError(
            f"The input has {record_count:,} records, over the limit of "
            f"{settings.max_accurate_records:,} for the mode {pipeline.provenance.mode!r}. "
            "Choose another mode, or submit fewer records."
        )
    progress = _spool_upload_opinions(pipeline, spool)
    return ValidatedJob(parameters, pipeline, spool, record_count, skipped_count, progress)


def enqueue_job(
    database: Database,
    settings: ServiceSettings,
    validated_job: ValidatedJob,
    warnings: Iterable[str],
    identity: RequestIdentity,
    source_job_number: int | None = None,
) -> str:
    """Store a job with its steps, and return its id, or that of the job that it retries.

    `source_job_number` is the job that this one derives from; a rerun may reuse its opinions. If it
    was deleted in the meantime, `NotFoundError` is raised, so that no copy of its input remains.
    """
    parameters, pipeline = validated_job.parameters, validated_job.pipeline
    with database.write() as connection:
        acquire_advisory_lock(connection, f"client {identity.client_hash}")
        if retried_job_id := find_retried_job_id(connection, identity):
            return retried_job_id
        check_quota(connection, identity.client_hash, validated_job.record_count, settings)
        source_job = None
        if source_job_number is not None:
            job_ancestry.lock_rerun_tree(connection, source_job_number)
            source_job = job_repository.lock_job(connection, source_job_number)
            if source_job is None:
                raise NotFoundError(JOB_NOT_FOUND_MESSAGE)
        reused_progress = {}
        if source_job and not isinstance(parameters, Submission):
            reused_progress = _select_reusable_progress(source_job, pipeline)
        job = job_repository.insert_job(
            connection,
            identity,
            name="".join(filter(str.isprintable, parameters.name[:_MAX_NAME_LENGTH])).strip(),
            options=parameters.options,
            provenance=pipeline.provenance,
            warnings=list(warnings),
            record_count=validated_job.record_count,
            skipped_count=validated_job.skipped_count,
            progress=validated_job.progress | reused_progress,
        )
        for blocks in batched(validated_job.spool.iter_blocks(), _BLOCKS_PER_INSERT, strict=False):
            block_store.insert_blocks(connection, job.number, blocks)
        job_repository.insert_uploads(connection, job.number, _read_upload_files(parameters))
        if source_job:
            job_ancestry.insert_ancestors(connection, job.number, source_job.number)
            for element_name in reused_progress:
                block_store.copy_opinions(connection, element_name, source_job.number, job.number)
        pending_groups = [
            group_name
            for group_name, (element, *_) in pipeline.groups.items()
            if element.info.route != "upload" and element.info.name not in reused_progress
        ]
        plan_steps(connection, job, pipeline, pending_groups)
    log.info("job accepted", extra={"job": job.number, "records": job.record_count})
    return job.id


def _compute_cpu_allowance(proteins: Sequence[Protein], upload_count: int) -> float:
    """Return several times the CPU seconds that `proteins` and their results take to read."""
    return sum(
        (1 + upload_count)
        * (_CPU_SECONDS_PER_PROTEIN + _CPU_SECONDS_PER_RESIDUE * len(protein.sequence))
        for protein in filter_unskipped(proteins)
    )


def _spool_upload_opinions(pipeline: AnyPipeline, spool: BlockSpool) -> JobProgress:
    """Add the uploads' opinions to `spool`, and return the job's initial progress."""
    progress = create_progress(element.info.name for element in pipeline.elements)
    if not pipeline.uploads:
        return progress
    for chunk in spool.iter_protein_chunks():
        raise_if_cancelled()
        opinions_by_element = pipeline.run_elements(pipeline.uploads, filter_unskipped(chunk))
        progress = update_progress(progress, opinions_by_element)
        for element_name, opinions in opinions_by_element.items():
            spool.add_block(block_store.encode_opinion_block(element_name, chunk, opinions))
    return progress


def _read_upload_files(parameters: JobParameters) -> Iterator[StoredUpload]:
    for upload in parameters.uploads:
        upload.file.seek(0)
        yield StoredUpload(upload.tool, upload.file.read())


def _select_reusable_progress(source_job: JobRecord, pipeline: AnyPipeline) -> JobProgress:
    """Return the progress of the element groups that `source_job` completed without a failure."""
    # In a mixed sample, a protein's group may differ between the jobs.
    if source_job.provenance.organism != pipeline.organism or pipeline.provenance.groups:
        return {}
    completed_infos = {
        info
        for info in source_job.provenance.elements
        if info.route != "upload"
        and source_job.progress[info.name]["done"] == source_job.protein_count
        and not source_job.progress[info.name]["failed"]
    }
    return {
        element.info.name: source_job.progress[element.info.name]
        for group in pipeline.groups.values()
        if all(element.info in completed_infos for element in group)
        for element in group
    }
