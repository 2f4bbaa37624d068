"""Runs a pipeline on this machine's cores, and adds the q-values."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from polyloc.core.arrays import IndexArray
from polyloc.core.concurrency import count_available_cores, map_in_processes, map_in_threads
from polyloc.core.record_file import RecordFile, encode_record
from polyloc.elements.execution import run_elements_in_threads
from polyloc.elements.opinion import Opinion
from polyloc.elements.precomputed import PrecomputedElement
from polyloc.integration.significance import PValueCounter
from polyloc.pipeline.checkpoint import open_checkpoint
from polyloc.pipeline.routing import AnyPipeline, RoutingPipeline
from polyloc.prediction import Prediction, Provenance
from polyloc.proteins.partial_orfs import parse_missing_termini
from polyloc.proteins.protein import Protein, filter_unskipped

_MAX_CHUNK_SIZE = 64
_CHUNK_CORE_SECONDS = 0.3
# Below this much work, starting processes costs more than it gains.
_MIN_FORK_CORE_SECONDS = 1.0
_INTEGRATION_CORE_SECONDS = 0.0004
_DIGEST_BYTES = 16

type _ScoredRecord = tuple[bytes, Mapping[str, float], str]
"""A prediction's frame for the spool, its p-values and its organism."""


@dataclass(frozen=True)
class PipelineOutput:
    provenance: Provenance
    """With the final counts of a mixed sample."""
    predictions: Iterator[Prediction]
    """Lazy, in input order. Every protein is scored before the first prediction is yielded."""
    warnings: tuple[str, ...]
    """From the configured external elements, then from the uploads, then on a mixed sample."""


def run_pipeline(
    pipeline: AnyPipeline,
    proteins: Sequence[Protein],
    threads: int | None = None,
    on_progress: Callable[[int], None] | None = None,
    checkpoint_directory: Path | None = None,
) -> PipelineOutput:
    """Run the configured external elements now, and the rest when `predictions` is consumed.

    A mixed sample is scored now, because its provenance counts the proteins in each group.
    An external element receives all proteins at once, because it may be slow to start.
    `on_progress` receives the number of records scored since its previous call.
    With `checkpoint_directory`, a run continues an earlier one of the same input and provenance.
    """
    external_elements = [
        *run_elements_in_threads(pipeline.configured_elements, proteins, pipeline.run_elements),
        *pipeline.uploads,
    ]
    warnings = tuple(warning for element in external_elements for warning in element.warnings)
    run = _Run(pipeline, external_elements, proteins, threads or count_available_cores())
    provenance = pipeline.provenance
    predictions = run.iter_predictions(checkpoint_directory, on_progress)
    if provenance.groups:
        predictions = chain([next(predictions)], predictions)
        provenance = provenance.count_groups(run.organism_counts)
    return PipelineOutput(provenance, predictions, (*warnings, *provenance.list_warnings()))


class _Run:
    """Scores the first record of each sequence, then the repeats, and spools the predictions."""

    def __init__(
        self,
        pipeline: AnyPipeline,
        external_elements: Sequence[PrecomputedElement],
        proteins: Sequence[Protein],
        worker_count: int,
    ) -> None:
        self._pipeline, self._external_elements = pipeline, external_elements
        self._proteins, self._worker_count = proteins, worker_count
        self.organism_counts: Counter[str] = Counter()
        # A prediction's opinions do not say how its protein was routed, so they cannot be reused.
        is_routed = isinstance(pipeline, RoutingPipeline)
        self._first_indices = (
            np.arange(len(proteins)) if is_routed else _find_first_indices(proteins)
        )
        is_repeat = self._first_indices != np.arange(len(proteins))
        self._unique_count = len(proteins) - int(is_repeat.sum())
        self._scoring_order = np.argsort(is_repeat, kind="stable")
        self._spool_indices = np.argsort(self._scoring_order)

    def iter_predictions(
        self, checkpoint_directory: Path | None, on_progress: Callable[[int], None] | None
    ) -> Iterator[Prediction]:
        """Spool all predictions, since a q-value depends on every p-value, then yield them."""
        fingerprint = self._compute_fingerprint() if checkpoint_directory else ""
        with open_checkpoint(checkpoint_directory, fingerprint) as file:
            self._spool = RecordFile(file, Prediction)
            counter = PValueCounter()
            for prediction in self._spool:
                counter.add_p_values(prediction.p_values)
                self.organism_counts[prediction.organism] += 1
            if on_progress and self._spool:
                on_progress(len(self._spool))
            with closing(self._score_remaining_records()) as chunks:
                for chunk in chunks:
                    self._spool.append_frames(frame for frame, _, _ in chunk)
                    for _, p_values, organism in chunk:
                        self.organism_counts[organism] += 1
                        counter.add_p_values(p_values)
                    if on_progress:
                        on_progress(len(chunk))
            q_value_tables = counter.compute_q_tables()
            for spool_index in self._spool_indices:
                yield self._spool[spool_index].add_q_values(q_value_tables)

    def _compute_fingerprint(self) -> str:
        digest = hashlib.sha256(repr(self._pipeline.provenance).encode())
        for protein in self._proteins:
            digest.update(encode_record([protein, self._get_external_opinions(protein)]))
        return digest.hexdigest()[:32]

    def _score_remaining_records(self) -> Generator[list[_ScoredRecord]]:
        """Yield chunks in scoring order. The caller spools each before it takes the next."""
        element_cost = sum(element.info.cost for element in self._pipeline.builtin_elements)
        stages = (
            # One protein loads the networks and the reference, which the workers then share.
            (min(len(self._spool) + 1, self._unique_count), element_cost),
            (self._unique_count, element_cost),
            (len(self._proteins), 0),
        )
        for end, cost in stages:
            indices = self._scoring_order[len(self._spool) : end]
            if len(indices):
                yield from self._score_in_parallel(indices, cost + _INTEGRATION_CORE_SECONDS)

    def _score_in_parallel(self, indices: IndexArray, cost: float) -> Iterator[list[_ScoredRecord]]:
        """Score the records at `indices`, each of which takes about `cost` core-seconds."""
        # A GPU needs large batches, and a CUDA context does not survive a fork.
        uses_cuda = self._pipeline.uses_cuda
        max_size = (
            _MAX_CHUNK_SIZE if uses_cuda else min(_CHUNK_CORE_SECONDS / cost, _MAX_CHUNK_SIZE)
        )
        size = math.ceil(min(max_size, len(indices) / self._worker_count))
        starts = range(0, len(indices), size)
        chunks = (indices[start : start + size].tolist() for start in starts)
        is_small = cost * len(indices) < _MIN_FORK_CORE_SECONDS
        map_chunks = map_in_threads if is_small or uses_cuda else map_in_processes
        return map_chunks(self._score_chunk, chunks, min(self._worker_count, len(starts)))

    def _score_chunk(self, indices: Sequence[int]) -> list[_ScoredRecord]:
        proteins = [self._proteins[index] for index in indices]
        first_indices = self._first_indices[indices]
        if first_indices[0] == indices[0]:
            opinions = self._run_builtin_elements(proteins)
        else:
            opinions = [self._spool[index].opinions for index in self._spool_indices[first_indices]]
        predictions = [
            self._pipeline.integrate_opinions(
                protein, builtin_opinions | self._get_external_opinions(protein)
            )
            for protein, builtin_opinions in zip(proteins, opinions, strict=True)
        ]
        return [(encode_record(item), item.p_values, item.organism) for item in predictions]

    def _run_builtin_elements(self, proteins: Sequence[Protein]) -> list[dict[str, Opinion]]:
        pipeline = self._pipeline
        columns = pipeline.run_elements(pipeline.builtin_elements, filter_unskipped(proteins))
        rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        return [{} if protein.skipped else next(rows) for protein in proteins]

    def _get_external_opinions(self, protein: Protein) -> dict[str, Opinion]:
        return {
            element.info.name: element.get_opinion(protein.record)
            for element in self._external_elements
        }


def _find_first_indices(proteins: Sequence[Protein]) -> IndexArray:
    """Return, for each protein, the index of the first one with the same built-in opinions."""
    digests = bytearray()
    for protein in proteins:
        # A prediction's opinions lack the features at a missing terminus.
        key = protein.sequence.encode() + bytes(parse_missing_termini(protein.header))
        digests += hashlib.sha256(key).digest()[:_DIGEST_BYTES]
    _, first_indices, groups = np.unique(
        np.frombuffer(digests, f"S{_DIGEST_BYTES}"), return_index=True, return_inverse=True
    )
    indices: IndexArray = first_indices[groups]
    return indices
