"""Prefilter that selects the targets to align: spaced seeds, then ungapped alignment scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scoring_matrices.lib import ScoringMatrix

from polyloc.core.arrays import BoolArray, IndexArray, UInt8Array
from polyloc.proteins.residues import AMINO_ACIDS, UNKNOWN_INDEX, encode_residues

_REDUCED_ALPHABET = ("LVIM", "C", "A", "G", "ST", "P", "FYW", "EDNQ", "KR", "H")
_GROUP_BY_RESIDUE = {
    residue: index for index, group in enumerate(_REDUCED_ALPHABET) for residue in group
}
_REDUCED_CODES = np.array([*map(_GROUP_BY_RESIDUE.get, AMINO_ACIDS), 0], dtype=np.uint8)
_SEED_OFFSETS = (0, 1, 2, 4, 6, 7)
_INVALID_SEED = len(_REDUCED_ALPHABET) ** len(_SEED_OFFSETS)

# Residues scored on each side of a seed. Sequences are padded by this length.
_EXTENSION_LENGTH = 32
_PADDING = "X" * _EXTENSION_LENGTH
_PADDING_CODES = encode_residues(_PADDING)
_MIN_SEED_WINDOW_SCORE = 21

_ENTROPY_WINDOW_SIZE = 12
_MIN_ENTROPY_BITS = 1.9
_FREQUENCIES = np.arange(1, _ENTROPY_WINDOW_SIZE + 1) / _ENTROPY_WINDOW_SIZE
_ENTROPY_BY_COUNT = np.r_[0, -_FREQUENCIES * np.log2(_FREQUENCIES)].astype(np.float32)

_BLOSUM = np.array(ScoringMatrix.from_name("BLOSUM62").shuffle(AMINO_ACIDS + "X"), dtype=np.int16)


@dataclass(frozen=True)
class SearchParameters:
    """Limits that trade sensitivity for speed."""

    max_seed_frequency: int
    """A seed with more occurrences in the database is ignored."""
    max_candidates: int
    """Number of seed matches that get an ungapped score."""
    min_ungapped_score: int
    max_alignments: int


@dataclass(frozen=True)
class Candidate:
    """A target to align, with the 0-based positions of its best seed match."""

    target_index: int
    query_position: int
    target_position: int


def mask_repeats(codes: UInt8Array) -> UInt8Array:
    """Replace low-complexity regions, which cause spurious hits, with unknown residues."""
    if len(codes) < _ENTROPY_WINDOW_SIZE:
        return codes
    one_hot = np.zeros((len(codes) + 1, UNKNOWN_INDEX + 1), dtype=np.uint8)
    one_hot[np.arange(1, len(codes) + 1), codes] = 1
    # The sums may overflow; their differences are still correct modulo 256.
    cumulative_counts = one_hot.cumsum(axis=0, dtype=np.uint8)
    counts = cumulative_counts[_ENTROPY_WINDOW_SIZE:] - cumulative_counts[:-_ENTROPY_WINDOW_SIZE]
    has_low_entropy = np.einsum("ij->i", _ENTROPY_BY_COUNT.take(counts)) < _MIN_ENTROPY_BITS
    if not has_low_entropy.any():
        return codes
    is_masked = np.convolve(has_low_entropy, np.ones(_ENTROPY_WINDOW_SIZE, dtype=bool))
    return np.where(is_masked, np.uint8(UNKNOWN_INDEX), codes)


def build_seed_index(sequences: Sequence[str]) -> SeedIndex:
    codes = encode_residues(_PADDING + _PADDING.join(sequences) + _PADDING)
    padded_lengths = [len(sequence) + _EXTENSION_LENGTH for sequence in sequences]
    target_starts = _EXTENSION_LENGTH + np.r_[0, np.cumsum(padded_lengths, dtype=np.intp)]
    seeds = _compute_seeds(codes)
    bucket_sizes = np.bincount(seeds, minlength=_INVALID_SEED + 1)
    bucket_sizes[_INVALID_SEED] = 0
    bucket_starts = np.r_[0, bucket_sizes.cumsum()].astype(np.int32)
    # Sorting (seed, position) pairs packed into one integer is much faster than argsort.
    packed = seeds.astype(np.int64)
    packed <<= 32
    packed += np.arange(len(seeds), dtype=np.int32)
    packed.sort()
    positions = packed[: bucket_starts[-1]].astype(np.int32)
    return SeedIndex(codes, target_starts, bucket_starts, positions)


@dataclass(frozen=True)
class SeedIndex:
    """Inverted index from each spaced seed to its positions in the concatenated sequences."""

    codes: UInt8Array
    target_starts: IndexArray
    """Into `codes`, with one more entry for the end."""
    bucket_starts: NDArray[np.int32]
    """Into `positions`, by seed."""
    positions: NDArray[np.int32]

    @property
    def residue_count(self) -> int:
        return len(self.codes) - _EXTENSION_LENGTH * len(self.target_starts)

    def get_target_codes(self, target_index: int) -> UInt8Array:
        end = self.target_starts[target_index + 1] - _EXTENSION_LENGTH
        return self.codes[self.target_starts[target_index] : end]

    def find_candidates(
        self, query: UInt8Array, parameters: SearchParameters, target_mask: BoolArray | None = None
    ) -> list[Candidate]:
        """Return one candidate per target in `target_mask`, by descending ungapped score."""
        query_positions, database_positions = self._match_seeds(
            query, parameters.max_seed_frequency
        )
        scores = self._score_seed_windows(query, query_positions, database_positions)
        selected = np.flatnonzero(scores >= _MIN_SEED_WINDOW_SCORE)
        if target_mask is not None:
            selected = selected[target_mask[self._find_targets(database_positions[selected])]]
        selected = selected[np.argsort(-scores[selected], kind="stable")]
        # Keep one match per diagonal, so that a close homologue cannot use up `max_candidates`.
        diagonals = database_positions[selected] - query_positions[selected]
        selected = selected[_find_first_occurrences(diagonals)[: parameters.max_candidates]]

        scores = self._score_ungapped(
            query, query_positions[selected], database_positions[selected]
        )
        passing_count = np.count_nonzero(scores >= parameters.min_ungapped_score)
        selected = selected[np.argsort(-scores, kind="stable")[:passing_count]]
        targets = self._find_targets(database_positions[selected])
        best_per_target = _find_first_occurrences(targets)[: parameters.max_alignments]
        selected, targets = selected[best_per_target], targets[best_per_target]
        target_positions = database_positions[selected] - self.target_starts[targets]
        columns = targets.tolist(), query_positions[selected].tolist(), target_positions.tolist()
        return list(map(Candidate, *columns, strict=True))

    def _find_targets(self, database_positions: IndexArray) -> IndexArray:
        return np.searchsorted(self.target_starts, database_positions, side="right") - 1

    def _match_seeds(
        self, query: UInt8Array, max_seed_frequency: int
    ) -> tuple[IndexArray, IndexArray]:
        """Return the query position and the database position of each seed match."""
        seeds = _compute_seeds(query)
        starts = self.bucket_starts[seeds]
        sizes = self.bucket_starts[seeds + 1] - starts
        sizes[sizes > max_seed_frequency] = 0
        matches = np.repeat(starts - sizes.cumsum() + sizes, sizes) + np.arange(sizes.sum())
        return np.repeat(np.arange(len(seeds)), sizes), self.positions[matches].astype(np.intp)

    def _score_residue_pairs(
        self,
        query: UInt8Array,
        query_positions: IndexArray,
        database_positions: IndexArray,
        left_length: int,
        width: int,
    ) -> NDArray[np.int16]:
        """Look up BLOSUM62 along each match's diagonal, from `left_length` residues before it.

        The result has shape (matches, width).
        """
        padded_query = np.concatenate([_PADDING_CODES, query, _PADDING_CODES], dtype=np.int16)
        query_starts = query_positions + (_EXTENSION_LENGTH - left_length)
        flat_indices = _gather_windows(padded_query * len(_BLOSUM), query_starts, width)
        flat_indices += _gather_windows(self.codes, database_positions - left_length, width)
        pair_scores: NDArray[np.int16] = _BLOSUM.take(flat_indices)
        return pair_scores

    def _score_seed_windows(
        self, query: UInt8Array, query_positions: IndexArray, database_positions: IndexArray
    ) -> NDArray[np.int16]:
        """Sum BLOSUM62 over a short window around each match."""
        pair_scores = self._score_residue_pairs(
            query, query_positions, database_positions, left_length=6, width=20
        )
        scores: NDArray[np.int16] = np.einsum("ij->i", pair_scores)
        return scores

    def _score_ungapped(
        self, query: UInt8Array, query_positions: IndexArray, database_positions: IndexArray
    ) -> NDArray[np.int16]:
        """Score the best ungapped alignment through each match."""
        pair_scores = self._score_residue_pairs(
            query, query_positions, database_positions, _EXTENSION_LENGTH, 2 * _EXTENSION_LENGTH
        )
        sums = pair_scores.cumsum(axis=1, dtype=np.int16)
        left_minimum = np.minimum(sums[:, :_EXTENSION_LENGTH].min(axis=1), 0)
        scores: NDArray[np.int16] = sums[:, _EXTENSION_LENGTH:].max(axis=1) - left_minimum
        return scores


def _find_first_occurrences(values: IndexArray) -> IndexArray:
    """Return the index of the first occurrence of each distinct value, in ascending order."""
    return np.sort(np.unique(values, return_index=True)[1])


def _gather_windows(values: NDArray[Any], starts: IndexArray, width: int) -> NDArray[Any]:
    """Return `values[start : start + width]` for each of `starts`, as the rows of a matrix."""
    # As opaque items, windows are copied several times faster than as rows of a strided view.
    window_type = np.dtype((np.void, width * values.itemsize))
    windows = np.ndarray(len(values) - width + 1, window_type, values, strides=values.strides)
    rows: NDArray[Any] = windows[starts].view(values.dtype).reshape(-1, width)
    return rows


def _compute_seeds(codes: UInt8Array) -> NDArray[np.int32]:
    """Return the seed at each position, or `_INVALID_SEED` if it covers an unknown residue."""
    seed_count = max(len(codes) - _SEED_OFFSETS[-1], 0)
    reduced_codes, is_standard = _REDUCED_CODES[codes], codes != UNKNOWN_INDEX
    seeds, is_valid = np.zeros(seed_count, dtype=np.int32), np.ones(seed_count, dtype=bool)
    for offset in _SEED_OFFSETS:
        seeds *= len(_REDUCED_ALPHABET)
        seeds += reduced_codes[offset : offset + seed_count]
        is_valid &= is_standard[offset : offset + seed_count]
    seeds[~is_valid] = _INVALID_SEED
    return seeds
