import numpy as np

from polyloc.elements.builtin.language_model import build_attention_evidence
from polyloc.elements.opinion import Opinion
from polyloc.report.comparison import has_identical_encoder_inputs
from polyloc.report.sequence_track import build_sequence_track
from tests.support.predictions import make_prediction

RESIDUE_INDICES = np.array([0, 1, 4, 5, 9])
EVIDENCE = build_attention_evidence(np.ones(5), RESIDUE_INDICES)


def make_windowed_prediction(sequence):
    opinions = {"language-model": Opinion(evidence=EVIDENCE)}
    return make_prediction(sequence=sequence, opinions=opinions)


def test_unread_ranges_exclude_segment_that_was_read():
    assert EVIDENCE == {"importance": "9900999", "unread": [7, 9], "other_unread": [[3, 4]]}


def test_track_marks_every_unread_range():
    [row] = build_sequence_track(make_windowed_prediction("MAAAAAAAAA")).rows
    assert [(mark.left, mark.width) for mark in row.marks] == [(0.6, 0.3), (0.2, 0.2)]


def test_comparison_distinguishes_read_segment_from_unread_ranges():
    reference, unread_variant, read_variant = map(
        make_windowed_prediction, ("MAAAAAAAAA", "MAKAAAAKAA", "MAAAKAAAAA")
    )
    assert has_identical_encoder_inputs([reference, unread_variant])
    assert not has_identical_encoder_inputs([reference, read_variant])
