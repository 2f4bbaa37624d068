"""Explicit feature maps of the gapped-motif kernels (Ong and Zien 2008) and of alignment kernels.

A motif kernel compares the motif histograms of two regions. The similarity of two motifs is the
product of their residues' similarities. If each residue is a vector whose inner products are those
similarities, the feature map is the sum, over a region's motifs, of the vectors' tensor products.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pyopal
from scoring_matrices.lib import ScoringMatrix

from polyloc.core.arrays import Float32Array, IndexArray, UInt8Array
from polyloc.proteins.residues import AMINO_ACIDS, UNKNOWN_INDEX, encode_residues
from polyloc.search.alignment import score_database

_MAX_MOTIF_SPAN = 5
PATTERNS = tuple(
    (0, *offsets)
    for offset_count in range(_MAX_MOTIF_SPAN)
    for offsets in combinations(range(1, _MAX_MOTIF_SPAN), offset_count)
)
"""Each pattern lists the offsets of a motif's residues. The other offsets are gaps."""
REGIONS = {
    "whole": slice(None),
    "first 15": slice(15),
    "first 60": slice(60),
    "last 15": slice(-15, None),
}
ALIGNMENT_REGIONS = ("first 60", "middle 60", "last 60")
RANKS = {1: 19, 2: 12, 3: 4, 4: 3, 5: 2}
"""By a pattern's residue count: the number of BLOSUM62 eigenvectors used for each residue."""

_ALIGNMENT_SEGMENT_LENGTH = 60
_ALPHABET_SIZE = UNKNOWN_INDEX + 1
_NONSTANDARD_RESIDUE_TRANSLATION = str.maketrans("UOBZJ", "CKXXX")


def format_pattern(pattern: Sequence[int]) -> str:
    """Format a pattern with `x` for a residue and `.` for a gap: (0, 3) becomes `x..x`."""
    return "".join("x" if offset in pattern else "." for offset in range(pattern[-1] + 1))


KERNEL_NAMES = (
    *(f"{region}: {format_pattern(pattern)}" for region in REGIONS for pattern in PATTERNS),
    *(f"{region}: alignment" for region in ALIGNMENT_REGIONS),
)


def compute_residue_vectors() -> Float32Array:
    """Factorize the centred BLOSUM62 matrix into shape (20, 19), by descending eigenvalue."""
    blosum = np.array(ScoringMatrix.from_name("BLOSUM62").shuffle(AMINO_ACIDS), dtype=np.float64)
    centring_matrix = np.eye(len(AMINO_ACIDS)) - 1 / len(AMINO_ACIDS)
    eigenvalues, eigenvectors = np.linalg.eigh(centring_matrix @ blosum @ centring_matrix)
    factors = eigenvectors * np.sqrt(eigenvalues.clip(0))
    vectors: Float32Array = factors[:, :0:-1].astype(np.float32)
    return vectors


def extract_alignment_segments(sequence: str) -> tuple[str, str, str]:
    """Return the segments of `sequence` that `ALIGNMENT_REGIONS` names."""
    length = _ALIGNMENT_SEGMENT_LENGTH
    middle_start = max(len(sequence) - length, 0) // 2
    residues = sequence.translate(_NONSTANDARD_RESIDUE_TRANSLATION)
    return residues[:length], residues[middle_start : middle_start + length], residues[-length:]


class KernelFeatureMap:
    """The concatenated feature maps of the kernels in `KERNEL_NAMES`.

    `landmarks` holds the alignment segments of the proteins that the alignment kernels align to.
    """

    def __init__(self, residue_vectors: Float32Array, landmarks: Sequence[Sequence[str]]) -> None:
        self.residue_vectors = residue_vectors
        self.landmarks = landmarks
        self._landmark_databases = list(map(pyopal.Database, zip(*landmarks, strict=True)))
        # An unknown residue, or padding, has a zero vector and so contributes to no motif.
        self._vector_by_code = np.vstack([residue_vectors, np.zeros_like(residue_vectors[0])])
        self._pair_vector_by_code = self._vector_by_code[:, : RANKS[2]].copy()
        # A leading 1 represents a gap, so one tensor product covers all patterns of 3+ residues.
        first_vectors = self._vector_by_code[:, : RANKS[3]]
        gapped_vectors = np.hstack([np.ones((_ALPHABET_SIZE, 1), dtype=np.float32), first_vectors])
        self._dimer_products = np.kron(gapped_vectors, gapped_vectors)
        self._trimer_products = np.kron(first_vectors, self._dimer_products)
        indices_per_pattern = [_get_feature_indices(pattern) for pattern in PATTERNS]
        self._motif_feature_indices = np.concatenate(indices_per_pattern)
        motif_feature_counts = [*map(len, indices_per_pattern)] * len(REGIONS)
        alignment_feature_counts = [len(landmarks)] * len(ALIGNMENT_REGIONS)
        self.feature_counts = np.array(motif_feature_counts + alignment_feature_counts)
        """The number of features of each kernel."""
        self.feature_offsets = self.feature_counts.cumsum() - self.feature_counts

    def compute_features(self, sequence: str) -> Float32Array:
        """Compute the feature vector. Each kernel's block has unit norm, or is zero."""
        codes = encode_residues(sequence)
        blocks = [self._compute_motif_features(codes[region]) for region in REGIONS.values()]
        segments = extract_alignment_segments(sequence)
        for segment, database in zip(segments, self._landmark_databases, strict=True):
            scores = np.log1p(score_database(segment, database), dtype=np.float32)
            blocks.append(scores - scores.mean())
        features = np.concatenate(blocks)
        norms = np.sqrt(np.add.reduceat(features * features, self.feature_offsets))
        features /= np.repeat(np.maximum(norms, 1e-4), self.feature_counts)
        return features

    def _compute_motif_features(self, codes: UInt8Array) -> Float32Array:
        length = len(codes)
        padded_codes = np.full(length + _MAX_MOTIF_SPAN - 1, UNKNOWN_INDEX)
        padded_codes[:length] = codes
        dimer_codes = padded_codes[:-1] * _ALPHABET_SIZE + padded_codes[1:]
        trimer_codes = dimer_codes[:length] * _ALPHABET_SIZE + padded_codes[2:-2]
        pair_vectors = self._pair_vector_by_code.take(padded_codes, axis=0)
        sums = [np.bincount(codes, minlength=_ALPHABET_SIZE) @ self._vector_by_code]
        for offset in range(1, _MAX_MOTIF_SPAN):
            sums.append(pair_vectors[:length].T @ pair_vectors[offset : offset + length])
        leading_products = self._trimer_products.take(trimer_codes, axis=0)
        sums.append(leading_products.T @ self._dimer_products.take(dimer_codes[3:], axis=0))
        flat_sums = np.concatenate(sums, axis=None, dtype=np.float32)
        return flat_sums[self._motif_feature_indices]


def _get_feature_indices(pattern: Sequence[int]) -> IndexArray:
    """Locate the features of `pattern` in the flattened sums of `_compute_motif_features`."""
    rank, pair_feature_count = RANKS[len(pattern)], RANKS[2] ** 2
    if len(pattern) == 1:
        return np.arange(rank)
    if len(pattern) == 2:
        return RANKS[1] + (pattern[1] - 1) * pair_feature_count + np.arange(pair_feature_count)
    tensor_shape = (RANKS[3], *[RANKS[3] + 1] * (_MAX_MOTIF_SPAN - 1))
    tensor_start = RANKS[1] + (_MAX_MOTIF_SPAN - 1) * pair_feature_count
    tensor_indices = tensor_start + np.arange(np.prod(tensor_shape)).reshape(tensor_shape)
    axis_slices = (
        slice(1, rank + 1) if offset in pattern else slice(1)
        for offset in range(1, _MAX_MOTIF_SPAN)
    )
    return tensor_indices[(slice(rank), *axis_slices)].ravel()
