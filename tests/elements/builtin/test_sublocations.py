from polyloc.elements.builtin.sublocations import call_sublocations
from polyloc.proteins.sublocations import SUBLOCATIONS

PRECISIONS = {
    "mitochondrial_matrix": 0.8,
    "mitochondrial_inner_membrane": 0.7,
    "nucleolus": 0.6,
}


def make_logits(**logits):
    return dict.fromkeys(SUBLOCATIONS, -5.0) | logits


def test_best_sublocation_of_partitioned_compartment_is_called_below_threshold():
    calls = call_sublocations(make_logits(mitochondrial_matrix=-2, nucleolus=-2), PRECISIONS)
    assert calls == {"mitochondrial_matrix": {"score": 0.119, "precision": 0.8}}


def test_unreported_best_sublocation_is_not_replaced_by_second_best():
    logits = make_logits(mitochondrial_intermembrane_space=3, mitochondrial_matrix=-2)
    assert call_sublocations(logits, PRECISIONS) == {}


def test_calls_are_ordered_by_score():
    logits = make_logits(mitochondrial_matrix=0, mitochondrial_inner_membrane=1, nucleolus=2)
    expected = ["nucleolus", "mitochondrial_inner_membrane", "mitochondrial_matrix"]
    assert list(call_sublocations(logits, PRECISIONS)) == expected
