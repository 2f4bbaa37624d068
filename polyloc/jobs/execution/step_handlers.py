"""One handler per step kind. A handler holds no transaction; it returns a `CommitCallback`."""

from collections.abc import Callable, Mapping, Sequence

import sqlalchemy as sql

from polyloc.core.cancellation import cancel_when
from polyloc.elements.protocol import Element
from polyloc.errors import InputError
from polyloc.jobs.execution.remote_steps import handle_remote_step
from polyloc.jobs.execution.step_context import CommitCallback, StepContext
from polyloc.jobs.progress import JobState
from polyloc.jobs.results.search_index import build_index_row
from polyloc.jobs.results.summary import compute_totals, count_organisms
from polyloc.jobs.storage import job_repository, opinion_cache, result_store, step_queue
from polyloc.jobs.storage.enums import StepKind
from polyloc.jobs.storage.job_repository import JobRecord
from polyloc.pipeline.pipeline import Pipeline
from polyloc.proteins.protein import Protein, filter_unskipped


def handle_element_step(context: StepContext) -> CommitCallback:
    """Run the step's group of elements on its proteins."""
    try:
        elements = context.resolve_elements()
    except InputError as error:
        return context.create_failure_commit(str(error))
    proteins = filter_unskipped(context.proteins)
    with cancel_when(context.is_lease_lost):
        # A routed protein's opinions depend on its header and on the job's other proteins.
        is_cacheable = elements[0].info.is_builtin and isinstance(context.pipeline, Pipeline)
        if context.use_cache and is_cacheable:
            return _run_cached_elements(context, elements, proteins)
        return context.create_opinion_commit(context.pipeline.run_elements(elements, proteins))


def handle_integrate_step(context: StepContext) -> CommitCallback:
    """Integrate the stored opinions on the step's proteins into predictions."""
    pipeline = context.pipeline
    records = context.read_records([element.info.name for element in pipeline.elements])
    predictions = [pipeline.integrate_opinions(protein, opinions) for protein, opinions in records]
    prediction_rows = [result_store.encode_prediction(prediction) for prediction in predictions]
    index_rows = [build_index_row(prediction, pipeline.compartments) for prediction in predictions]

    def commit_predictions(connection: sql.Connection, job: JobRecord) -> None:
        if context.complete_step(connection, job):
            result_store.insert_results(connection, job.number, prediction_rows, index_rows)

    return commit_predictions


def handle_finish_step(context: StepContext) -> CommitCallback:
    """Compute the job's totals, and mark it done."""
    step = context.step
    with context.database.read() as connection:
        totals_row = compute_totals(
            connection, step.job_number, step.record_count, context.pipeline.compartments
        )
        is_mixed = bool(context.pipeline.provenance.groups)
        organism_counts = count_organisms(connection, step.job_number) if is_mixed else {}

    def commit_totals(connection: sql.Connection, job: JobRecord) -> None:
        if step_queue.delete_step(connection, step):
            result_store.insert_totals(connection, job.number, totals_row)
            if is_mixed:
                provenance = job.provenance.count_groups(organism_counts)
                job_repository.update_job(connection, job.number, provenance=provenance)
            job_repository.end_job(connection, job.number, JobState.DONE)

    return commit_totals


STEP_HANDLERS: Mapping[StepKind, Callable[[StepContext], CommitCallback]] = {
    StepKind.RUN_ELEMENTS: handle_element_step,
    StepKind.REMOTE: handle_remote_step,
    StepKind.INTEGRATE: handle_integrate_step,
    StepKind.FINISH: handle_finish_step,
}


def _run_cached_elements(
    context: StepContext, elements: Sequence[Element], proteins: Sequence[Protein]
) -> CommitCallback:
    """Run `elements` once per sequence that is not cached, and cache the new opinions."""
    cache_keys = opinion_cache.compute_cache_keys(elements, context.pipeline.organism, proteins)
    with context.database.read() as connection:
        cached_entries = opinion_cache.find_entries(connection, context.step.job_number, cache_keys)
    uncached_proteins = {
        key: protein
        for key, protein in zip(cache_keys, proteins, strict=True)
        if key not in cached_entries
    }
    new_opinions = context.pipeline.run_elements(elements, list(uncached_proteins.values()))
    new_entries = {
        key: {name: opinions[index] for name, opinions in new_opinions.items()}
        for index, key in enumerate(uncached_proteins)
    }
    entries = cached_entries | new_entries
    cache_rows = opinion_cache.encode_entries(context.step.job_number, new_entries)
    return context.create_opinion_commit(
        {name: [entries[key][name] for key in cache_keys] for name in new_opinions},
        on_success=lambda connection, _: opinion_cache.insert_entries(connection, cache_rows),
    )
