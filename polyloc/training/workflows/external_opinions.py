"""Runs elements on labelled proteins, and caches each batch so that an interrupted fit resumes."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import batched
from pathlib import Path

from pydantic import TypeAdapter

from polyloc.core.progress import track_progress
from polyloc.elements.execution import run_elements, run_elements_in_chunks, run_elements_in_threads
from polyloc.elements.external.common.element import ExternalElement
from polyloc.elements.opinion import Opinion
from polyloc.elements.protocol import Element
from polyloc.errors import PolylocError
from polyloc.proteins.protein import Protein
from polyloc.training.data.records import LabeledProtein
from polyloc.training.stage_cache import StageCache

type OpinionsByElement = dict[str, list[Opinion]]
type _BatchRunner = Callable[[list[Protein], str], OpinionsByElement]

_OPINIONS_JSON: TypeAdapter[OpinionsByElement] = TypeAdapter(OpinionsByElement)
_OPINIONS_FILE = "opinions.json"
_MIN_BATCH_SIZE = 256


def create_records(labeled_proteins: Sequence[LabeledProtein]) -> list[Protein]:
    """Convert `labeled_proteins` to input records, numbered from 1."""
    return [
        Protein(record, protein.accession.split()[0], protein.accession, protein.sequence)
        for record, protein in enumerate(labeled_proteins, start=1)
    ]


def collect_builtin_opinions(
    elements: Sequence[Element], proteins: Sequence[LabeledProtein], stage_cache: StageCache
) -> OpinionsByElement:
    """Return each built-in element's opinions, in the order of `proteins`."""

    def run_batch(records: list[Protein], organism: str) -> OpinionsByElement:
        rows = list(run_elements_in_chunks(elements, records, organism, stage_cache.threads))
        return {name: [row[name] for row in rows] for name in rows[0]}

    return _collect_opinions(elements, proteins, _MIN_BATCH_SIZE, run_batch, stage_cache)


def collect_external_opinions(
    element: ExternalElement, proteins: Sequence[LabeledProtein], stage_cache: StageCache
) -> list[Opinion]:
    """Return an external element's opinions, in the order of `proteins`."""
    name = element.info.name

    def run_batch(records: list[Protein], organism: str) -> OpinionsByElement:
        (result,) = run_elements_in_threads(
            [element], records, partial(run_elements, organism=organism)
        )
        return {name: [result.get_opinion(protein.record) for protein in records]}

    batch_size = max(_MIN_BATCH_SIZE, element.chunk_size)
    return _collect_opinions([element], proteins, batch_size, run_batch, stage_cache)[name]


def _collect_opinions(
    elements: Sequence[Element],
    proteins: Sequence[LabeledProtein],
    batch_size: int,
    run_batch: _BatchRunner,
    stage_cache: StageCache,
) -> OpinionsByElement:
    """Call `run_batch` for each single-organism batch that is not cached."""
    infos = [element.info for element in elements]
    batches = []
    for organism in sorted({protein.organism for protein in proteins}):
        organism_rows = (row for row, item in enumerate(proteins) if item.organism == organism)
        batches += [(organism, rows) for rows in batched(organism_rows, batch_size, strict=False)]
    opinion_by_row: dict[str, dict[int, Opinion]] = {info.name: {} for info in infos}
    for organism, rows in track_progress(batches, f"Running {', '.join(opinion_by_row)}"):
        records = create_records([proteins[row] for row in rows])
        stage_inputs = [*infos, organism, *(record.sequence for record in records)]
        build_stage = partial(_write_batch, run_batch, records, organism)
        path = stage_cache.run_stage("batch-opinions", stage_inputs, build_stage) / _OPINIONS_FILE
        for name, opinions in _OPINIONS_JSON.validate_json(path.read_bytes()).items():
            opinion_by_row[name].update(zip(rows, opinions, strict=True))
    return {
        name: [opinions[row] for row in range(len(proteins))]
        for name, opinions in opinion_by_row.items()
    }


def _write_batch(
    run_batch: _BatchRunner, records: list[Protein], organism: str, directory: Path
) -> None:
    opinions_by_element = run_batch(records, organism)
    for name, opinions in opinions_by_element.items():
        # Failures above 10% indicate an outage, which must not be cached.
        failures = [opinion for opinion in opinions if opinion.state == "failed"]
        if len(failures) > max(len(opinions) // 10, 1):
            raise PolylocError(
                f"{name} failed for {len(failures)} of {len(opinions)} proteins: "
                f"{failures[0].reason}. Fix the cause and run the same command to resume."
            )
    (directory / _OPINIONS_FILE).write_bytes(_OPINIONS_JSON.dump_json(opinions_by_element))
