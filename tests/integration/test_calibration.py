"""Calibration on synthetic scores whose distribution depends on the protein's length."""

from dataclasses import replace

import numpy as np
import pytest

from polyloc.core.arrays import sigmoid
from polyloc.evaluation.statistics_validation import (
    ERROR_RATE_TITLE,
    PRECISION_TITLE,
    validate_statistics,
)
from polyloc.integration.calibration import Scorer
from polyloc.integration.opinion_table import FOLD_COUNT, UNKNOWN_LENGTH, HeldOutSet, OpinionTable
from polyloc.integration.protocol import Integrator
from polyloc.integration.strata import DEFAULT_MIN_LENGTH

COMPARTMENTS = ("nucleus", "plastid")
HIGH_SCORES = np.array([0.9, 0.9])


class IdentityIntegrator(Integrator):
    element_names = ("element",)

    def __init__(self):
        self.scored_row_count = 0

    def score(self, table, fold=None):
        self.scored_row_count += len(table)
        return sigmoid(table.blocks["element"][:, 1:])


def sample_proteins(rng, count, min_length, organism="plant"):
    """Negatives of up to 120 residues score higher than longer ones."""
    lengths = np.exp(rng.uniform(np.log(min_length), np.log(900), count)).astype(int)
    labels = rng.random((count, len(COMPARTMENTS))) < 0.3
    negative_means = np.where(lengths <= 120, 0.5, -2.5)[:, None]
    log_odds = np.where(labels, 2, negative_means) + rng.normal(size=labels.shape)
    blocks = {"element": np.c_[np.ones(count), log_odds].astype(np.float16)}
    folds = rng.integers(FOLD_COUNT, size=count).astype(np.uint8)
    return HeldOutSet(OpinionTable.from_blocks(blocks, organism, lengths), labels, folds)


def make_scorer(seed=0):
    rng = np.random.default_rng(seed)
    whole, prefixes = sample_proteins(rng, 12_000, 30), sample_proteins(rng, 8000, 10)
    return Scorer(IdentityIntegrator(), COMPARTMENTS, whole, whole.table, truncated=prefixes)


def remove_lengths(scorer):
    table = scorer.held_out.table
    table = replace(table, lengths=np.full(len(table), UNKNOWN_LENGTH))
    return replace(scorer, held_out=replace(scorer.held_out, table=table), truncated=None)


@pytest.mark.parametrize("seed", range(3))
def test_statistics_hold_in_every_length_band(seed):
    tables = validate_statistics(make_scorer(seed))
    assert len(tables[ERROR_RATE_TITLE]) == len(tables[PRECISION_TITLE]) == 10
    for group, row in tables[ERROR_RATE_TITLE].items():
        assert all(0.03 <= row[name] <= 0.08 for name in COMPARTMENTS), group
    for group, row in tables[PRECISION_TITLE].items():
        assert row["stated"] == pytest.approx(row["observed"], abs=0.05), group


def test_validation_detects_null_that_ignores_length(monkeypatch):
    monkeypatch.setattr("polyloc.integration.calibration._MIN_NULL_SIZE", 10**6)
    error_rates = validate_statistics(make_scorer())[ERROR_RATE_TITLE]
    assert error_rates["whole, under 50"]["nucleus"] > 0.08
    assert error_rates["whole, over 300"]["nucleus"] < 0.03


def test_short_protein_gets_statistics_of_short_proteins():
    calibration = make_scorer().calibrate_scores("plant")
    short_p_values, short_precisions = calibration.get_statistics(HIGH_SCORES, 10, False)
    long_p_values, long_precisions = calibration.get_statistics(HIGH_SCORES, 400, False)
    assert short_p_values.min() > 0.03 > 0.003 > long_p_values.max()
    assert short_precisions.max() < 0.8 < 0.99 < long_precisions.min()
    assert calibration.min_length == 10


def test_statistics_ignore_length_if_model_stores_none():
    calibration = remove_lengths(make_scorer()).calibrate_scores("plant")
    np.testing.assert_equal(
        calibration.get_statistics(HIGH_SCORES, 10, True),
        calibration.get_statistics(HIGH_SCORES, 400, False),
    )
    assert calibration.min_length == DEFAULT_MIN_LENGTH


def test_precision_uses_only_experimental_labels():
    scorer = replace(make_scorer(), truncated=None)
    held_out = scorer.held_out
    experimental = np.arange(len(held_out.folds)) % 4 == 0
    labels = held_out.labels & ~experimental[:, None]
    scorer = replace(scorer, held_out=replace(held_out, labels=labels, experimental=experimental))
    _, precisions = scorer.calibrate_scores("plant").get_statistics(HIGH_SCORES, 400, False)
    assert precisions.tolist() == [0, 0]


def test_null_holds_for_experimental_labels_if_inferred_ones_are_easier():
    scorer = replace(make_scorer(), truncated=None)
    held_out = scorer.held_out
    experimental = np.arange(len(held_out.folds)) % 10 == 0
    held_out.table.blocks["element"][~experimental, 1:] -= 1
    scorer = replace(scorer, held_out=replace(held_out, experimental=experimental))
    error_rates = validate_statistics(scorer)[ERROR_RATE_TITLE]
    assert all(0.03 <= error_rates["whole"][name] <= 0.08 for name in COMPARTMENTS)
    assert error_rates["whole, inferred labels"]["nucleus"] < 0.03


def test_sparse_stratum_borrows_no_protein_from_absent_compartment():
    scorer = make_scorer()
    p_values, precisions = scorer.calibrate_scores("animal").get_statistics(
        np.array([0.9, 0]), 400, False
    )
    assert p_values[0] < 0.01
    assert (p_values[1], precisions[1]) == (1, 0)


def test_calibration_scores_only_requested_band_once():
    scorer = make_scorer()
    calibration = scorer.calibrate_scores("plant")
    for length in (130, 300):
        calibration.get_statistics(HIGH_SCORES, length, False)
    lengths = scorer.calibration_set.table.lengths
    assert scorer.integrator.scored_row_count == ((lengths > 120) & (lengths <= 300)).sum()
