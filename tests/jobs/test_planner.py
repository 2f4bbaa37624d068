import pytest

from polyloc.jobs.execution.planner import _join_chunks, split_range
from polyloc.model.loader import load_model
from polyloc.pipeline.pipeline import Pipeline
from polyloc.prediction import Options


@pytest.mark.parametrize(
    ("mode", "record_count", "expected_size"),
    [("standard", 10_001, 30), ("fast", 10_001, 120), ("fast", 1000, 30)],
)
def test_join_chunks_enlarges_only_steps_of_large_cheap_job(mode, record_count, expected_size):
    pipeline = Pipeline(load_model(), Options("animal", mode), "animal")
    ranges = _join_chunks(split_range(1, record_count, 30), pipeline)
    assert ranges == split_range(1, record_count, expected_size)
