from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

from polyloc.integration.significance import compute_p_values, compute_q_values, estimate_precisions

seeded_settings = settings(derandomize=True, deadline=None)
probability_lists = st.lists(st.integers(1, 100).map(lambda n: n / 100), min_size=1, max_size=60)


@seeded_settings
@given(probability_lists, probability_lists)
def test_p_values_count_null_scores_at_least_as_high(scores, null_scores):
    expected = [
        (1 + sum(null_score >= score for null_score in null_scores)) / (1 + len(null_scores))
        for score in scores
    ]
    assert compute_p_values(np.array(scores), np.array(null_scores)) == pytest.approx(expected)


def test_p_values_weight_null_scores_without_changing_their_count():
    null_scores, weights = np.array([0.8, 0.2, 0.4]), np.array([4.0, 1, 1])
    p_values = compute_p_values(np.array([0.1, 0.5, 0.9]), null_scores, weights)
    assert p_values.tolist() == [1, 3 / 4, 1 / 4]


@seeded_settings
@given(probability_lists)
def test_q_values_match_scipy_benjamini_hochberg(p_values):
    q_table = compute_q_values(Counter(p_values))
    expected = false_discovery_control(p_values)
    assert [q_table[p_value] for p_value in p_values] == pytest.approx(expected, rel=1e-3)


def test_estimate_precisions_recovers_true_positive_fraction():
    rng = np.random.default_rng(0)
    held_out_scores = rng.random((25_000, 2))
    labels = rng.random(held_out_scores.shape) < held_out_scores ** [2, 1]
    scores = np.tile([[0], [0.1], [0.5], [0.9], [1]], 2)
    precisions = estimate_precisions(scores, held_out_scores, labels)
    assert precisions == pytest.approx(scores ** [2, 1], abs=0.03)


def test_estimate_precisions_uses_other_compartments_for_empty_window():
    held_out_scores = np.tile([0.8, 0.01], (100, 1))
    labels = np.c_[np.arange(100) < 75, np.zeros(100, bool)]
    precisions = estimate_precisions(np.array([[0.8, 0.8]]), held_out_scores, labels)
    assert precisions.tolist() == [[0.75, 0.75]]
