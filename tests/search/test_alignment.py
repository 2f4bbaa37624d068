import numpy as np
import pyopal
import pytest

from polyloc.search import alignment
from polyloc.search.alignment import MAX_QUERY_LENGTH, align_pair, score_database, score_targets
from tests.support.proteins import make_random_sequence, mutate_sequence


@pytest.fixture(params=[True, False], ids=["parasail", "pyopal"], autouse=True)
def _aligner(request, monkeypatch):
    monkeypatch.setattr(alignment, "_HAS_PARASAIL", alignment._HAS_PARASAIL and request.param)


def test_score_targets_equals_score_database():
    rng = np.random.default_rng(0)
    for _ in range(20):
        query = make_random_sequence(rng)
        start, length = rng.integers(20, 150), rng.integers(1, 20)
        homologue = mutate_sequence(rng, query[:start] + query[start + length :], 0.5)
        targets = [homologue, query[:50] + "XXXX" + query[50:], make_random_sequence(rng), "W"]
        assert score_targets(query, targets) == score_database(query, pyopal.Database(targets))


def test_score_targets_does_not_overflow_at_max_query_length():
    query = "W" * MAX_QUERY_LENGTH
    assert score_targets(query, [query]) == [11 * MAX_QUERY_LENGTH]


def test_align_pair_counts_gap_and_mismatch_columns():
    left, right = "MKWCHYFDEW", "WHCYRNMFKW"
    result = align_pair(f"PP{left}GGG{right}", f"{left}{right.replace('R', 'A')}DD", True)
    assert result == (19 / 23, 23, 20)
