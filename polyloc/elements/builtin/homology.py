"""`homology`: annotation transfer from the protein's homologues in a reference set."""

import gzip
import math
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save

from polyloc.core.array_cache import Arrays, cache_arrays
from polyloc.core.arrays import Float32Array, Float64Array, FloatArray
from polyloc.core.files import hash_file
from polyloc.elements.builtin.base import BuiltInElement, round_named_values
from polyloc.elements.opinion import Opinion, abstained
from polyloc.elements.protocol import Chunk
from polyloc.search.alignment import Alignment
from polyloc.search.seed_index import SeedIndex, build_seed_index
from polyloc.search.sequence_database import (
    DEFAULT_SEARCH,
    FAST_SEARCH,
    MAX_EVALUE,
    Hit,
    SequenceDatabase,
)

REFERENCE_FILE = "reference.tsv.gz"
REFERENCE_SCORES_FILE = "predicted.safetensors"
_MIN_CACHED_REFERENCE_BYTES = 500_000
_QUANTIZATION_SCALE = 255
# A hit with 80% of the best bit score gets about half the best hit's weight.
_HIT_WEIGHT_EXPONENT = 3
# Weight of the reference's mean score, so that a few weak hits have little effect.
_PRIOR_WEIGHT = 0.5
# Stabilizes the log-odds of rare compartments.
_PSEUDOCOUNT = 0.01
# Approximate bit score of a barely significant hit.
_BASELINE_BIT_SCORE = 25
# Few hits in the training data score higher.
_MAX_BIT_SCORE = 600


@dataclass(frozen=True)
class ReferenceProtein:
    accession: str
    locations: tuple[str, ...]
    """Compartments, and other labels of the reference such as `membrane`."""
    sequence: str


def write_reference(path: Path, proteins: Iterable[ReferenceProtein]) -> None:
    path.write_bytes(gzip.compress("".join(map(_format_row, proteins)).encode(), mtime=0))


def read_reference(path: Path) -> list[ReferenceProtein]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return list(map(_parse_row, file))


def _format_row(protein: ReferenceProtein) -> str:
    return f"{protein.accession}\t{'|'.join(protein.locations)}\t{protein.sequence}\n"


def _parse_row(row: str) -> ReferenceProtein:
    accession, labels, sequence = row.removesuffix("\n").split("\t")
    return ReferenceProtein(accession, tuple(labels.split("|")), sequence)


def _index_reference(path: Path) -> Arrays:
    """Return the fields of the reference's `SeedIndex`, and its "rows" without the sequences."""
    proteins = read_reference(path)
    rows = "".join(
        _format_row(ReferenceProtein(protein.accession, protein.locations, ""))
        for protein in proteins
    )
    seed_index = build_seed_index([protein.sequence for protein in proteins])
    return {"rows": np.frombuffer(rows.encode(), np.uint8), **vars(seed_index)}


def write_reference_scores(path: Path, scores: Float32Array) -> None:
    """Write the reference's model-labelled `scores`, quantized to 8 bits.

    `scores` has shape (proteins, fits, compartments). Fit i excludes fold i from its training
    data; the last fit uses all folds.
    """
    path.write_bytes(save({"scores": np.rint(scores * _QUANTIZATION_SCALE).astype(np.uint8)}))


def read_reference_scores(path: Path) -> Float32Array:
    scores: Float32Array = load_file(path)["scores"] / np.float32(_QUANTIZATION_SCALE)
    return scores


def build_measure_names(
    labels: Sequence[str], scored_compartments: Sequence[str]
) -> tuple[str, ...]:
    """List the measures in the order in which `Homology.build_opinion` computes them."""
    per_label = (f"{prefix}_{label}" for prefix in ("share", "strength") for label in labels)
    per_compartment = (f"predicted_{compartment}" for compartment in scored_compartments)
    return ("identity", "coverage", "strength", "hits", *per_label, *per_compartment)


class Homology(BuiltInElement):
    description = "Where the protein's relatives in an annotated reference are."
    cost = 0.005

    def _apply_settings(self, settings: dict[str, Any]) -> None:
        self._labels: list[str] = settings["labels"]
        # Model format 1 has neither "hasty" nor "predicted".
        self.uses_fast_search: bool = settings.get("hasty", False)
        self._has_reference_scores = bool(settings.get("predicted"))
        self.search_parameters = FAST_SEARCH if self.uses_fast_search else DEFAULT_SEARCH
        self._max_reported_hits = 1 if self.uses_fast_search else 3
        # The two aligners break ties differently, and older models keep their exact scores.
        self._allows_parasail = self._components.format_version >= 3
        self._index_lock = threading.Lock()
        self._index: tuple[list[str], SequenceDatabase] | None = None

    def load_reference(self) -> tuple[list[ReferenceProtein], SequenceDatabase]:
        """Return the reference proteins and their search database."""
        return read_reference(self._directory / REFERENCE_FILE), self._load_index()[1]

    def _load_index(self) -> tuple[list[str], SequenceDatabase]:
        """Return each reference protein's row without the sequence, and the search database."""
        with self._index_lock:
            if self._index is None:
                path = self._directory / REFERENCE_FILE
                if path.stat().st_size < _MIN_CACHED_REFERENCE_BYTES:
                    arrays = _index_reference(path)
                else:
                    arrays = cache_arrays("search", hash_file(path), lambda: _index_reference(path))
                rows = arrays.pop("rows").tobytes().decode().split("\n")[:-1]
                self._index = rows, SequenceDatabase(SeedIndex(**arrays))
            return self._index

    @cached_property
    def reference_scores(self) -> Float32Array | None:
        """Shape (proteins, fits, compartments), or None if the reference has only labels."""
        if not self._has_reference_scores:
            return None
        return read_reference_scores(self._directory / REFERENCE_SCORES_FILE)

    @cached_property
    def _prior_scores(self) -> Float32Array:
        assert self.reference_scores is not None
        mean_scores: Float32Array = self.reference_scores.mean(axis=0)
        return mean_scores

    def predict(self, chunk: Chunk) -> list[Opinion]:
        rows, database = self._load_index()
        if not rows:
            reason = "this model has no reference proteins"
            return [abstained(reason)] * len(chunk.proteins)
        return [
            self.build_opinion(len(sequence), database.search(sequence, self.search_parameters))
            for sequence in chunk.sequences
        ]

    def build_opinion(self, query_length: int, hits: Sequence[Hit], fit_index: int = -1) -> Opinion:
        """Combine the labels and scores of `hits`, which are sorted by descending bit score.

        `fit_index` selects the fit in `reference_scores`: a held-out fold, or -1 for all data.
        """
        if not hits:
            return abstained(f"no relative in the reference at E-value {MAX_EVALUE} or less")
        rows, _ = self._load_index()
        targets = [_parse_row(rows[hit.target_index]) for hit in hits]
        weights = [(hit.bit_score / hits[0].bit_score) ** _HIT_WEIGHT_EXPONENT for hit in hits]
        total_weight = sum(weights)
        label_fractions = dict.fromkeys(self._labels, 0.0)
        label_strengths = dict.fromkeys(self._labels, 0.0)
        for hit, target, weight in zip(hits, targets, weights, strict=True):
            for label in target.locations:
                label_fractions[label] += weight / total_weight
                label_strengths[label] = max(label_strengths[label], _compute_strength(hit))
        reported_hits = [
            _describe_hit(hit, hit.compute_alignment(self._allows_parasail), target, query_length)
            for hit, target in zip(hits[: self._max_reported_hits], targets, strict=False)
        ]
        best_strength = _compute_strength(hits[0])
        measures = [
            reported_hits[0]["identity"],
            reported_hits[0]["coverage"],
            best_strength,
            math.log(total_weight),
            *label_fractions.values(),
            *label_strengths.values(),
        ]
        if self.reference_scores is not None:
            measures += _compute_log_odds_ratios(
                self.reference_scores[[hit.target_index for hit in hits], fit_index],
                np.array(weights) * max(best_strength, 0),
                self._prior_scores[fit_index],
            ).tolist()
        return Opinion(
            scores=self._name_scores(label_fractions[name] for name in self.info.compartments),
            measures=round_named_values(self.info.measures, measures),
            evidence={"hits": reported_hits},
        )


def _compute_log_odds_ratios(
    hit_scores: Float32Array, hit_weights: Float64Array, prior_scores: Float32Array
) -> FloatArray:
    """Compare the weighted mean of `hit_scores` with `prior_scores`, per compartment."""
    weighted_sums = hit_weights @ hit_scores + _PRIOR_WEIGHT * prior_scores
    mean_scores = weighted_sums / (hit_weights.sum() + _PRIOR_WEIGHT)
    return _compute_smoothed_logit(mean_scores) - _compute_smoothed_logit(prior_scores)


def _compute_smoothed_logit(scores: FloatArray) -> FloatArray:
    return np.log((scores + _PSEUDOCOUNT) / (1 + _PSEUDOCOUNT - scores))


def _compute_strength(hit: Hit) -> float:
    """Return the logarithm of the capped bit score, near 0 for a barely significant hit."""
    return math.log(min(hit.bit_score, _MAX_BIT_SCORE) / _BASELINE_BIT_SCORE)


def _describe_hit(
    hit: Hit, alignment: Alignment, target: ReferenceProtein, query_length: int
) -> dict[str, Any]:
    return {
        "accession": target.accession,
        "identity": round(alignment.identity, 3),
        "coverage": round(alignment.query_span / query_length, 3),
        "evalue": float(f"{hit.evalue:.2g}"),
        "locations": list(target.locations),
    }
