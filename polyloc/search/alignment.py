"""Smith-Waterman alignment with BLAST's default scoring.

pyopal vectorizes across targets, so few targets leave most of its lanes empty. parasail vectorizes
within one pair, but has wheels only for x86-64. Both give the same scores.
"""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Final, NamedTuple

import pyopal

_GAP_OPEN, _GAP_EXTEND = 12, 1
_ALIGNER = pyopal.Aligner("BLOSUM62", gap_open=_GAP_OPEN, gap_extend=_GAP_EXTEND)
# With the default, "buckets", pyopal 0.7 leaks memory on every high-scoring hit.
_OVERFLOW_STRATEGY: Final = "simple"
_MAX_PAIRWISE_TARGETS = 16

MAX_QUERY_LENGTH = 2000
"""Bounds time and memory, and keeps every score within parasail's 16 bits."""

_HAS_PARASAIL = find_spec("parasail") is not None
if _HAS_PARASAIL:
    import parasail


class Alignment(NamedTuple):
    identity: float
    """Fraction of the alignment's columns that hold identical residues."""
    query_span: int
    """Number of query residues in the alignment."""
    target_span: int


def score_database(query: str, targets: pyopal.Database) -> list[int]:
    """Return the raw score of the best local alignment of `query` with each target."""
    results = _ALIGNER.align(
        query, targets, mode="score", algorithm="sw", overflow=_OVERFLOW_STRATEGY
    )
    return [result.score for result in results]


def score_targets(query: str, targets: Sequence[str]) -> list[int]:
    """Like `score_database`, with the faster aligner for this number of `targets`."""
    if not _HAS_PARASAIL or len(targets) > _MAX_PAIRWISE_TARGETS:
        return score_database(query, pyopal.Database(targets))
    profile = parasail.profile_create_16(query, parasail.blosum62)
    return [
        parasail.sw_scan_profile_16(profile, target, _GAP_OPEN, _GAP_EXTEND).score
        for target in targets
    ]


def align_pair(query: str, target: str, allows_parasail: bool) -> Alignment:
    """Trace a best alignment. Of several with the same score, the aligners may choose another."""
    if _HAS_PARASAIL and allows_parasail:
        trace = parasail.sw_trace_scan_16(query, target, _GAP_OPEN, _GAP_EXTEND, parasail.blosum62)
        rows = trace.traceback
        length = len(rows.comp)
        return Alignment(
            identity=rows.comp.count("|") / length,
            query_span=length - rows.query.count("-"),
            target_span=length - rows.ref.count("-"),
        )
    (result,) = _ALIGNER.align(
        query, pyopal.Database([target]), mode="full", algorithm="sw", overflow=_OVERFLOW_STRATEGY
    )
    return Alignment(
        identity=result.alignment.count("M") / len(result.alignment),
        query_span=result.query_end - result.query_start + 1,
        target_span=result.target_end - result.target_start + 1,
    )
