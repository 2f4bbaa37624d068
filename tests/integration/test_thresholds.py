import numpy as np

from polyloc.integration.thresholds import (
    build_compartment_mask,
    call_compartments,
    choose_thresholds,
)


def test_choose_thresholds_separates_separable_classes():
    labels = np.random.default_rng(0).random((500, 2)) < [0.5, 0.1]
    thresholds = choose_thresholds(np.where(labels, 0.6, 0.2), labels)
    assert ((thresholds > 0.2) & (thresholds <= 0.6)).all()


def test_call_is_nonempty_and_excludes_absent_compartments():
    mask = build_compartment_mask(np.array(["animal", "plant", "plant"]), ["nucleus", "plastid"])
    scores = np.array([[0.0, 0.9], [0.2, 0.15], [0.6, 0.5]])
    calls = call_compartments(scores, np.array([0.5, 0.3]), mask)
    assert calls.tolist() == [[True, False], [True, False], [True, True]]


def test_weak_call_is_highest_score_unless_scores_are_ranks():
    scores, thresholds = np.array([[0.19, 0.37], [0.21, 0.37]]), np.array([0.2, 0.5])
    mask = np.ones(scores.shape, bool)
    assert call_compartments(scores, thresholds, mask).tolist() == [[False, True], [True, False]]
    rank_calls = call_compartments(scores, thresholds, mask, scores_are_ranks=True)
    assert rank_calls.tolist() == [[True, False], [True, False]]
