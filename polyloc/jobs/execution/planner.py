"""Splits a job into chunks and steps, and assigns each step its priority."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import batched

import numpy as np
import sqlalchemy as sql

from polyloc.elements.external.common.element import ExternalElement
from polyloc.elements.protocol import Element, has_slow_builtin
from polyloc.jobs.storage import block_store, job_repository, step_queue
from polyloc.jobs.storage.block_store import RecordRange
from polyloc.jobs.storage.enums import QueueName, StepKind, StepState
from polyloc.jobs.storage.job_repository import JobRecord
from polyloc.jobs.storage.step_queue import StepSpec
from polyloc.pipeline.routing import AnyPipeline
from polyloc.proteins.protein import Protein

# priority = job.created_at + PRIORITY_DELAY_PER_CORE_SECOND * cumulative cost; the lowest runs
# first. A small job therefore overtakes a large one, but no job starves.
PRIORITY_DELAY_PER_CORE_SECOND = 100

MAX_CHUNK_RECORDS = 128
# About one core-second, which bounds the time that a new job waits for a busy worker.
_TARGET_CHUNK_RESIDUES = 14_000
_INTEGRATION_COST_PER_RECORD = 0.001
# The cost of a record at which a chunk takes that core-second.
_JOINED_COST_PER_RECORD = 0.04
# Leaves enough steps for many workers.
_MIN_JOINED_RANGES = 32


def split_into_chunks(proteins: Iterable[Protein]) -> Iterator[list[Protein]]:
    """Group consecutive proteins into chunks of bounded size, one per step and block."""
    chunk: list[Protein] = []
    chunk_size = 0
    for protein in proteins:
        chunk.append(protein)
        chunk_size += len(protein.sequence) + len(protein.header) // 20
        if chunk_size >= _TARGET_CHUNK_RESIDUES or len(chunk) == MAX_CHUNK_RECORDS:
            yield chunk
            chunk, chunk_size = [], 0
    if chunk:
        yield chunk


def split_range(first: int, last: int, size: int) -> list[RecordRange]:
    """Split the inclusive range from `first` to `last` into ranges of at most `size` records."""
    return [(start, min(start + size - 1, last)) for start in range(first, last + 1, size)]


def plan_steps(
    connection: sql.Connection, job: JobRecord, pipeline: AnyPipeline, group_names: Iterable[str]
) -> None:
    """Insert steps that run `group_names`, integrate each chunk, and finish the job.

    The job's existing steps remain, and the integration steps depend on them too.
    """
    chunk_ranges = _join_chunks(block_store.list_protein_ranges(connection, job.number), pipeline)
    existing_steps = step_queue.list_steps(connection, job.number)
    new_steps = [
        step
        for name in group_names
        for step in _plan_element_steps(job, name, pipeline.groups[name], chunk_ranges)
    ]
    new_steps += _plan_dependent_steps(job, [*existing_steps, *new_steps], chunk_ranges)

    total_cost = sum(step.cost for step in (*existing_steps, *new_steps))
    total_delay = PRIORITY_DELAY_PER_CORE_SECOND * total_cost
    new_steps = [
        replace(step, priority=job.created_at + total_delay * step.last_record / job.record_count)
        for step in new_steps
    ]
    step_queue.insert_steps(connection, new_steps)
    first_priority = min(step.priority for step in new_steps)
    job_repository.update_job(
        connection,
        job.number,
        cost=total_cost,
        completed_cost=0,
        active_seconds=0,
        priority=first_priority,
    )


def _join_chunks(chunk_ranges: list[RecordRange], pipeline: AnyPipeline) -> list[RecordRange]:
    """Join a large job's chunks if `pipeline` is so cheap that a step's own cost would matter."""
    cost = sum(element.info.cost for element in pipeline.builtin_elements)
    max_count = min(
        block_store.MAX_RANGE_LENGTH // MAX_CHUNK_RECORDS, len(chunk_ranges) // _MIN_JOINED_RANGES
    )
    count = max(min(int(_JOINED_COST_PER_RECORD / cost), max_count), 1)
    return [(group[0][0], group[-1][1]) for group in batched(chunk_ranges, count, strict=False)]


def _plan_element_steps(
    job: JobRecord, group_name: str, elements: Sequence[Element], chunk_ranges: list[RecordRange]
) -> list[StepSpec]:
    first_element = elements[0]
    record_ranges = chunk_ranges
    if has_slow_builtin(elements):
        # A chunk would occupy one core for minutes, and could exceed the step timeout.
        record_ranges = split_range(1, job.record_count, 1)
    elif isinstance(first_element, ExternalElement):
        range_length = min(first_element.chunk_size, block_store.MAX_RANGE_LENGTH)
        record_ranges = split_range(1, job.record_count, range_length)
        if first_element.service is not None:
            if job.provenance.groups:
                # A remote job has one organism, and the proteins' groups are not known yet.
                record_ranges = split_range(1, job.record_count, 1)
            return [
                replace(
                    _create_step(job, StepKind.REMOTE, record_range, group_name=group_name),
                    queue=QueueName.REMOTE,
                    state=StepState.THROTTLED,
                    service=first_element.service,
                )
                for record_range in record_ranges
            ]
    cost_per_record = sum(element.info.cost for element in elements)
    return [
        _create_step(job, StepKind.RUN_ELEMENTS, record_range, cost_per_record, group_name)
        for record_range in record_ranges
    ]


def _plan_dependent_steps(
    job: JobRecord, element_steps: Iterable[StepSpec], chunk_ranges: Iterable[RecordRange]
) -> list[StepSpec]:
    """Return one integration step per chunk, and the step that finishes the job."""
    step_counts_by_record = np.zeros(job.record_count + 1, dtype=np.int64)
    for step in element_steps:
        step_counts_by_record[step.first_record : step.last_record + 1] += 1
    integration_steps = [
        _create_step(
            job,
            StepKind.INTEGRATE,
            (first_record, last_record),
            _INTEGRATION_COST_PER_RECORD,
            pending_record_count=int(step_counts_by_record[first_record : last_record + 1].sum()),
        )
        for first_record, last_record in chunk_ranges
    ]
    finish_step = _create_step(
        job, StepKind.FINISH, (1, job.record_count), pending_record_count=job.record_count
    )
    return [*integration_steps, finish_step]


def _create_step(
    job: JobRecord,
    kind: StepKind,
    record_range: RecordRange,
    cost_per_record: float = 0,
    group_name: str = "",
    pending_record_count: int = 0,
) -> StepSpec:
    first_record, last_record = record_range
    return StepSpec(
        job_number=job.number,
        model_id=job.model_id,
        kind=kind,
        first_record=first_record,
        last_record=last_record,
        cost=cost_per_record * (last_record - first_record + 1),
        group_name=group_name,
        state=StepState.WAITING if pending_record_count else StepState.READY,
        pending_record_count=pending_record_count,
    )
