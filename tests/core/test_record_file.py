import numpy as np
import pytest

from polyloc.core.record_file import RecordFile, encode_record
from polyloc.elements.opinion import Feature

FEATURES = [Feature("helix", start, 90, np.float64(0.5), detail="β\n") for start in range(1, 4)]


def test_record_file_supports_iteration_indices_and_slices(tmp_path):
    with (tmp_path / "records").open("a+b") as file:
        records = RecordFile(file, Feature)
        records.append_frames(map(encode_record, FEATURES))
        assert list(records) == FEATURES
        assert (records[-1], records[1:]) == (FEATURES[-1], FEATURES[1:])
        with pytest.raises(IndexError):
            records[3]


def test_record_file_removes_truncated_or_zeroed_frame(tmp_path):
    path = tmp_path / "records"
    first, second = map(encode_record, FEATURES[:2])
    for length in range(len(second)):
        for tail in second[:length], second[:length].ljust(len(second), b"\0"):
            path.write_bytes(first + tail)
            with path.open("a+b") as file:
                records = RecordFile(file, Feature)
                records.append_frames([encode_record(FEATURES[2])])
                assert list(records) == [FEATURES[0], FEATURES[2]]
