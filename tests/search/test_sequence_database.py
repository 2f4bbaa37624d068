import numpy as np
import psutil
import pytest

from polyloc.search.sequence_database import SequenceDatabase
from tests.support.proteins import make_random_sequence, mutate_sequence


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("allows_parasail", [False, True])
def test_search_finds_homologue_unless_masked(rng, allows_parasail):
    targets = [make_random_sequence(rng) for _ in range(200)]
    query = mutate_sequence(rng, targets[7][:90] + targets[7][95:], 0.35)
    database = SequenceDatabase(targets)
    (hit,) = database.search(query)
    alignment = hit.compute_alignment(allows_parasail)
    assert hit.target_index == 7
    assert alignment.identity == pytest.approx(0.65, abs=0.08)
    assert alignment.query_span > 170
    assert database.search(query, target_mask=np.arange(200) != 7) == []


def test_search_ignores_shared_low_complexity_region(rng):
    repeat = "QQQPQQQQSQQ" * 6
    database = SequenceDatabase([make_random_sequence(rng) + repeat])
    assert database.search(repeat + make_random_sequence(rng)) == []


def test_search_finds_domain_inside_long_query_or_target(rng):
    domain = make_random_sequence(rng)
    long_sequence = make_random_sequence(rng, 9000) + domain + make_random_sequence(rng, 9000)
    for query, target in (long_sequence, domain), (domain, long_sequence):
        assert [hit.target_index for hit in SequenceDatabase([target]).search(query)] == [0]


def test_search_with_high_scoring_hits_does_not_leak_memory(rng):
    sequence = make_random_sequence(rng, 600)
    database, process = SequenceDatabase([sequence]), psutil.Process()

    def measure_resident_bytes(search_count):
        for index in range(search_count):
            database.search(sequence)[0].compute_alignment(allows_parasail=index % 4 > 0)
        return process.memory_info().rss

    baseline_bytes = measure_resident_bytes(search_count=20)
    assert measure_resident_bytes(search_count=500) - baseline_bytes < 10e6
