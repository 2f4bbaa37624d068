"""Runs elements on proteins, converting every exception to a failed opinion."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import batched

from polyloc.core.cancellation import cancel_when
from polyloc.core.concurrency import map_in_threads
from polyloc.elements.opinion import Opinion, abstained, failed
from polyloc.elements.precomputed import PrecomputedElement
from polyloc.elements.protocol import Chunk, Element, ElementInfo, SharedResults, has_slow_builtin
from polyloc.errors import PolylocError
from polyloc.proteins.organisms import ORGANISMS
from polyloc.proteins.protein import Protein, filter_unskipped, restore_initiator

log = logging.getLogger(__name__)

_BUILTIN_CHUNK_SIZE = 8
_MAX_REASON_LENGTH = 300


def run_elements(
    elements: Sequence[Element],
    proteins: Sequence[Protein],
    organism: str,
    shared_results: SharedResults | None = None,
) -> dict[str, list[Opinion]]:
    """Run `elements` sequentially, and return one opinion per protein by element name."""
    domain = ORGANISMS[organism].domain
    restored_proteins = [
        replace(protein, sequence=restore_initiator(protein.sequence, domain))
        for protein in proteins
    ]
    shared_results = {} if shared_results is None else shared_results
    opinions_by_element = {}
    for element in elements:
        input_proteins = restored_proteins if element.info.is_builtin else proteins
        abstentions = [check_applicability(element.info, protein, organism) for protein in proteins]
        applicable_proteins = [
            protein
            for protein, abstention in zip(input_proteins, abstentions, strict=True)
            if abstention is None
        ]
        chunk = Chunk(applicable_proteins, organism, shared_results)
        opinions = iter(_predict_chunk(element, chunk) if applicable_proteins else ())
        opinions_by_element[element.info.name] = [
            abstention or next(opinions) for abstention in abstentions
        ]
    return opinions_by_element


def run_elements_in_chunks(
    elements: Sequence[Element], proteins: Sequence[Protein], organism: str, threads: int | None
) -> Iterator[dict[str, Opinion]]:
    """Run built-in `elements` on chunks of unskipped `proteins` in a thread pool.

    Yields each protein's opinions by element name, in input order.
    """
    run_chunk = partial(run_elements, elements, organism=organism)
    chunk_size = 1 if has_slow_builtin(elements) else _BUILTIN_CHUNK_SIZE
    chunks = batched(proteins, chunk_size, strict=False)
    for opinions_by_element in map_in_threads(run_chunk, chunks, threads):
        for opinions in zip(*opinions_by_element.values(), strict=True):
            yield dict(zip(opinions_by_element, opinions, strict=True))


def run_elements_in_threads(
    elements: Sequence[Element],
    proteins: Sequence[Protein],
    run_request_elements: Callable[
        [Sequence[Element], Sequence[Protein]], dict[str, list[Opinion]]
    ],
) -> list[PrecomputedElement]:
    """Run each external element in its own thread, on all unskipped `proteins` in one chunk.

    An exception in the calling thread, such as `KeyboardInterrupt`, cancels the elements.
    """
    if not elements:
        return []
    unskipped_proteins = filter_unskipped(proteins)
    cancel_event = threading.Event()

    def run_element(element: Element) -> PrecomputedElement:
        with cancel_when(cancel_event.is_set):
            (opinions,) = run_request_elements([element], unskipped_proteins).values()
        return PrecomputedElement.from_opinions(element.info, unskipped_proteins, opinions)

    with ThreadPoolExecutor(len(elements)) as executor:
        try:
            return list(executor.map(run_element, elements))
        finally:
            cancel_event.set()


def group_by_pass(elements: Sequence[Element]) -> dict[str, tuple[Element, ...]]:
    """Group the elements that run in one step, keyed by `shared_pass` or else by element name."""
    groups: dict[str, tuple[Element, ...]] = {}
    for element in elements:
        group_name = element.info.shared_pass or element.info.name
        groups[group_name] = (*groups.get(group_name, ()), element)
    return groups


def check_applicability(info: ElementInfo, protein: Protein, organism: str) -> Opinion | None:
    """Return an abstention if the element does not support the organism or length, else None."""
    if organism not in info.organisms:
        return abstained(f"does not support the organism {organism}")
    if len(protein.sequence) < info.min_length:
        return abstained(f"needs at least {info.min_length:,} residues")
    if info.max_length is not None and len(protein.sequence) > info.max_length:
        return abstained(f"takes at most {info.max_length:,} residues")
    return None


def _predict_chunk(element: Element, chunk: Chunk) -> list[Opinion]:
    protein_count = len(chunk.proteins)
    try:
        opinions = element.predict(chunk)
        if len(opinions) != protein_count:
            raise PolylocError(f"returned {len(opinions)} opinions for {protein_count} proteins")
    except Exception as error:
        if protein_count > 1 and element.info.is_builtin:
            # Retry individually, so that only the protein that caused the error fails.
            single_chunks = (Chunk([protein], chunk.organism) for protein in chunk.proteins)
            return [_predict_chunk(element, single_chunk)[0] for single_chunk in single_chunks]
        # Log only the exception type: the message may contain the sequence.
        log.warning("element %s failed with %s", element.info.name, type(error).__name__)
        return [failed(_format_failure_reason(error))] * protein_count
    return opinions


def _format_failure_reason(error: Exception) -> str:
    if isinstance(error, PolylocError):
        return str(error)
    return f"{type(error).__name__}: {error}"[:_MAX_REASON_LENGTH]
