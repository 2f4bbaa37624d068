"""Homology search: Smith-Waterman alignment of the candidates from the seed index."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polyloc.core.arrays import BoolArray, UInt8Array
from polyloc.proteins.residues import AMINO_ACIDS, encode_residues
from polyloc.search.alignment import MAX_QUERY_LENGTH, Alignment, align_pair, score_targets
from polyloc.search.seed_index import SearchParameters, SeedIndex, build_seed_index, mask_repeats

MAX_EVALUE = 1e-3

FAST_SEARCH = SearchParameters(
    max_seed_frequency=30, max_candidates=60, min_ungapped_score=52, max_alignments=8
)
DEFAULT_SEARCH = SearchParameters(
    max_seed_frequency=400, max_candidates=400, min_ungapped_score=36, max_alignments=32
)
SENSITIVE_SEARCH = SearchParameters(
    max_seed_frequency=400, max_candidates=1000, min_ungapped_score=36, max_alignments=64
)

# The Karlin-Altschul parameters of BLAST's default scoring.
_LAMBDA, _K = 0.267, 0.041
# Target residues aligned beyond each end of the query, along the seed's diagonal.
_TARGET_MARGIN = 100
_LETTER_BY_CODE = (AMINO_ACIDS + "X").encode().ljust(256)


@dataclass(frozen=True)
class Hit:
    target_index: int
    bit_score: float
    evalue: float
    query_segment: str
    target_segment: str

    def compute_alignment(self, allows_parasail: bool = False) -> Alignment:
        """Repeat the alignment with traceback, which the search omits for speed."""
        return align_pair(self.query_segment, self.target_segment, allows_parasail)


class SequenceDatabase:
    def __init__(self, targets: Sequence[str] | SeedIndex) -> None:
        self._seed_index = targets if isinstance(targets, SeedIndex) else build_seed_index(targets)

    def search(
        self,
        sequence: str,
        parameters: SearchParameters = DEFAULT_SEARCH,
        target_mask: BoolArray | None = None,
    ) -> list[Hit]:
        """Return each target's best hit within `MAX_EVALUE`, by descending bit score.

        `target_mask` has one value per database sequence; False excludes it from the search.
        """
        best_hits: dict[int, Hit] = {}
        segment_count = math.ceil(len(sequence) / MAX_QUERY_LENGTH)
        for segment in np.array_split(encode_residues(sequence), segment_count):
            for hit in self._search_segment(segment, len(sequence), parameters, target_mask):
                best_hit = best_hits.get(hit.target_index)
                if best_hit is None or hit.bit_score > best_hit.bit_score:
                    best_hits[hit.target_index] = hit
        return sorted(best_hits.values(), key=lambda hit: (-hit.bit_score, hit.target_index))

    def _search_segment(
        self,
        segment: UInt8Array,
        query_length: int,
        parameters: SearchParameters,
        target_mask: BoolArray | None,
    ) -> list[Hit]:
        masked_segment = mask_repeats(segment)
        candidates = self._seed_index.find_candidates(masked_segment, parameters, target_mask)
        if not candidates:
            return []
        target_segments = []
        for candidate in candidates:
            diagonal = candidate.target_position - candidate.query_position
            start, end = max(diagonal - _TARGET_MARGIN, 0), diagonal + len(segment) + _TARGET_MARGIN
            target_codes = self._seed_index.get_target_codes(candidate.target_index)
            target_segments.append(_decode_residues(target_codes[start:end]))
        scores = score_targets(_decode_residues(masked_segment), target_segments)
        query_segment, hits = _decode_residues(segment), []
        for candidate, target, score in zip(candidates, target_segments, scores, strict=True):
            bit_score = (_LAMBDA * score - math.log(_K)) / math.log(2)
            evalue = query_length * self._seed_index.residue_count * 2.0**-bit_score
            if evalue <= MAX_EVALUE:
                hits.append(Hit(candidate.target_index, bit_score, evalue, query_segment, target))
        return hits


def _decode_residues(codes: UInt8Array) -> str:
    return codes.tobytes().translate(_LETTER_BY_CODE).decode()
