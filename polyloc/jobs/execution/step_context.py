"""The inputs of a step handler, and the commit callbacks that handlers share."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import sqlalchemy as sql

from polyloc.elements.external.registry import ElementRegistry
from polyloc.elements.opinion import Opinion, failed
from polyloc.elements.protocol import Element
from polyloc.errors import InputError
from polyloc.jobs.progress import compute_active_seconds, update_progress
from polyloc.jobs.storage import block_store, job_repository, step_queue
from polyloc.jobs.storage.block_store import ProteinOpinions
from polyloc.jobs.storage.database import Database
from polyloc.jobs.storage.enums import QueueName
from polyloc.jobs.storage.job_repository import JobChanges, JobRecord
from polyloc.jobs.storage.step_queue import StepRecord
from polyloc.pipeline.routing import AnyPipeline
from polyloc.proteins.protein import Protein, filter_unskipped

type CommitCallback = Callable[[sql.Connection, JobRecord], object]
"""Stores a step's outcome, in a transaction that has locked the job's row.

It may be called again after a rollback, so it must have no effect other than on the database.
"""


@dataclass(frozen=True)
class StepContext:
    """A claimed step and the resources that its handler uses."""

    step: StepRecord
    job_id: str
    pipeline: AnyPipeline
    """The restored pipeline, whose external elements have only their `info`."""
    database: Database
    registry: ElementRegistry
    use_cache: bool
    is_lease_lost: Callable[[], bool]

    @property
    def element_names(self) -> list[str]:
        return [element.info.name for element in self.pipeline.groups[self.step.group_name]]

    @cached_property
    def proteins(self) -> list[Protein]:
        """The proteins in the step's range, skipped ones included."""
        return [protein for protein, _ in self.read_records()]

    def read_records(self, element_names: Sequence[str] = ()) -> list[ProteinOpinions]:
        step = self.step
        with self.database.read() as connection:
            return block_store.read_records(
                connection, step.job_number, step.first_record, step.last_record, element_names
            )

    def resolve_elements(self) -> Sequence[Element]:
        """Return the step's runnable elements.

        Raises `InputError` if an external element was removed or changed after the job was planned.
        """
        planned_elements = self.pipeline.groups[self.step.group_name]
        if planned_elements[0].info.is_builtin:
            return planned_elements
        current_elements = self.registry.select_elements(self.element_names)
        current_versions = {element.info.version for element in current_elements}
        if current_versions != {element.info.version for element in planned_elements}:
            raise InputError("the operator changed this element while the job ran")
        return current_elements

    def create_opinion_commit(
        self,
        opinions_by_element: Mapping[str, Sequence[Opinion]],
        on_success: CommitCallback | None = None,
    ) -> CommitCallback:
        """Return a callback that stores one opinion per element and unskipped protein.

        `on_success` runs in the same transaction, unless the lease is lost.
        """
        blocks = [
            block_store.encode_opinion_block(name, self.proteins, opinions)
            for name, opinions in opinions_by_element.items()
        ]

        def commit_opinions(connection: sql.Connection, job: JobRecord) -> None:
            changes = JobChanges(progress=update_progress(job.progress, opinions_by_element))
            if self.complete_step(connection, job, changes):
                block_store.insert_blocks(connection, job.number, blocks)
                if on_success:
                    on_success(connection, job)

        return commit_opinions

    def create_failure_commit(self, reason: str) -> CommitCallback:
        """Return a callback that stores a failed opinion for each element and unskipped protein."""
        opinions = [failed(reason)] * len(filter_unskipped(self.proteins))
        return self.create_opinion_commit(dict.fromkeys(self.element_names, opinions))

    def complete_step(
        self, connection: sql.Connection, job: JobRecord, job_changes: JobChanges | None = None
    ) -> bool:
        """Delete the step, and update its dependent steps and its job.

        Returns False, and changes nothing, if the lease is lost.
        """
        step = self.step
        if not step_queue.delete_step(connection, step):
            return False
        step_queue.update_dependent_steps(connection, step)
        now = time.time()
        interval_seconds = now - max(job.last_progress_at, job.started_at or 0)
        changes = JobChanges(
            completed_cost=job.completed_cost + step.cost,
            active_seconds=job.active_seconds + compute_active_seconds(interval_seconds, step.cost),
            last_progress_at=now,
        )
        if step.queue is QueueName.CPU:
            changes["priority"] = step.priority
        job_repository.update_job(connection, job.number, **(changes | (job_changes or {})))
        return True
