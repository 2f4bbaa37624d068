"""Fits merges of simulated tools to the shipped model's prokaryotic `fast` scores."""

from dataclasses import replace

import numpy as np
import pytest

import polyloc
from polyloc.core.arrays import logit
from polyloc.elements.features import FEATURE_RULES
from polyloc.elements.parsers.registry import TOOLS
from polyloc.evaluation.cross_validation import cross_validate
from polyloc.integration.fitted_merge import FEATURE_BLOCK, FEATURE_TOOLS, FittedMerge, MergeInputs
from polyloc.integration.tool_calls import encode_location_opinion
from polyloc.model.loader import DomainModel, load_model
from polyloc.pipeline import pipeline
from polyloc.proteins.compartments import EUKARYOTIC_COMPARTMENTS, PROKARYOTIC_COMPARTMENTS
from polyloc.training.recipes.integrators.merge import MergeRecipe
from polyloc.training.workflows.external_merge import build_feature_block
from tests.support.tool_outputs import SAMPLES, SEQUENCES, parse_sample_opinions

ORGANISM = "gram-negative"
EXTRACELLULAR = PROKARYOTIC_COMPARTMENTS.index("extracellular")


@pytest.fixture(scope="module")
def scorer():
    return load_model().domains["prokaryote"].get_scorer("fast", "stack")


@pytest.fixture(scope="module")
def merge(scorer, tmp_path_factory):
    """`deeplocpro` is mostly right, and `psortb` is random and abstains for half of the proteins.

    The feature tools find a signal peptide that the built-in element misses in secreted proteins.
    """
    generator, labels = np.random.default_rng(0), scorer.held_out.labels
    one_hot = np.eye(labels.shape[1])
    random_calls = generator.choice(one_hot, len(labels))
    is_informed, is_answered = generator.random((2, len(labels), 1)) < [[[0.9]], [[0.5]]]
    differences = np.zeros((len(labels), len(FEATURE_RULES)))
    differences[:, 0] = labels[:, EXTRACELLULAR]
    blocks = {
        "deeplocpro": np.where(is_informed, one_hot[labels.argmax(axis=1)], random_calls),
        "psortb": np.where(is_answered, random_calls, np.nan),
        FEATURE_BLOCK: differences,
    }
    path = tmp_path_factory.mktemp("merge") / "merge.safetensors"
    MergeRecipe().fit_merge(scorer, blocks).save(path)
    merge = FittedMerge.load(path)
    np.testing.assert_equal(dict(merge.held_out_blocks), blocks)
    return merge


@pytest.fixture(scope="module")
def predict(merge, tmp_path_factory):
    """A function that predicts `SEQUENCES` with `merge` and the named samples as uploads."""
    directory = tmp_path_factory.mktemp("uploads")

    def predict_with_samples(*sample_names, upload_prefix="", **options):
        uploads = {}
        for name in sample_names:
            (directory / name).write_text(SAMPLES[name].text)
            uploads[upload_prefix + SAMPLES[name].tool] = directory / name
        return polyloc.predict(SEQUENCES, ORGANISM, mode="fast", uploads=uploads, **options)

    pipeline._get_calibration.cache_clear()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(DomainModel, "get_merge", lambda *_: merge)
        # The disk cache is keyed by the model's id, which does not cover `merge`.
        patch.setattr("polyloc.integration.calibration.cache_arrays", lambda *args: args[-1]())
        yield predict_with_samples
    pipeline._get_calibration.cache_clear()


def compute_f1_gain(scorer, merged_scorer, rows=slice(None)):
    before = cross_validate(scorer).select_rows(rows).compute_summary()
    return cross_validate(merged_scorer).compute_summary()["micro_f1"] - before["micro_f1"]


def test_merge_gains_from_informative_tool(scorer, merge):
    assert compute_f1_gain(scorer, merge.create_scorer(scorer, MergeInputs(("deeplocpro",)))) > 0.05


def test_merge_ignores_random_tool_and_omits_its_abstentions(scorer, merge):
    rows = ~np.isnan(merge.held_out_blocks["psortb"][:, 0])
    merged_scorer = merge.create_scorer(scorer, MergeInputs(("psortb",)))
    assert len(merged_scorer.held_out.labels) == rows.sum()
    assert abs(compute_f1_gain(scorer, merged_scorer, rows)) < 0.01


def test_fit_for_fold_is_independent_of_its_labels(scorer, merge):
    held_out = scorer.held_out
    labels = held_out.labels ^ (held_out.folds == 2)[:, None]
    blocks = {name: merge.held_out_blocks[name] for name in ("deeplocpro", FEATURE_BLOCK)}
    other_scorer = replace(scorer, held_out=replace(held_out, labels=labels))
    for name, weights in MergeRecipe().fit_merge(other_scorer, blocks).weights.items():
        is_equal = np.isclose(weights, merge.weights[name], atol=1e-4).all(axis=(1, 2))
        assert np.flatnonzero(is_equal).tolist() == [2]


def test_resampled_blocks_keep_distribution_but_not_opinions(scorer, merge):
    blocks = {name: merge.held_out_blocks[name] for name in ("deeplocpro", "psortb")}
    resampled = MergeRecipe().resample_blocks(scorer, blocks)
    labels = scorer.held_out.labels
    for name, block in blocks.items():
        assert np.array_equal(np.isnan(resampled[name]), np.isnan(block))
        for mask in labels, ~labels:
            sums = (np.nansum(values * mask, 0, float) for values in (resampled[name], block))
            assert np.array_equal(*sums)
    assert (resampled["psortb"][blocks["psortb"] == 1] == 1).mean() < 0.3
    # Equal histograms give equal results, so the assignment cannot be inverted.
    np.testing.assert_equal(MergeRecipe().resample_blocks(scorer, resampled), resampled)


def test_calibration_reads_only_features_that_tools_report(scorer, merge):
    signal_scorer, other_scorer = (
        merge.create_scorer(scorer, MergeInputs((), columns)) for columns in [(0,), (1, 3)]
    )
    assert compute_f1_gain(scorer, signal_scorer) > 0.01
    assert compute_f1_gain(scorer, other_scorer) == 0


@pytest.mark.parametrize(("location_tools", "copy_count"), [((), 2), (("deeplocpro",), 1)])
def test_truncated_proteins_calibrate_only_without_location_tool(
    scorer, merge, location_tools, copy_count
):
    scorer = replace(scorer, truncated=scorer.held_out)
    merged_scorer = merge.create_scorer(scorer, MergeInputs(location_tools, (0,)))
    assert len(merged_scorer.calibration_set.labels) == copy_count * len(scorer.held_out.labels)


def test_prediction_has_statistics_of_merged_score(predict, scorer, merge):
    result, builtin = predict("deeplocpro"), predict()[0]
    prediction = result[0]
    tool_scores = prediction.opinions["deeplocpro"].scores
    calls = np.array(PROKARYOTIC_COMPARTMENTS) == max(tool_scores, key=tool_scores.get)
    bias, builtin_weight, tool_weight = merge.weights["deeplocpro"][-1].T
    log_odds = bias + builtin_weight * logit([*builtin.scores.values()]) + tool_weight * calls
    scores = np.array([*prediction.scores.values()])
    assert scores == pytest.approx(1 / (1 + np.exp(-log_odds)), abs=1e-4)

    merged_scorer = merge.create_scorer(scorer, MergeInputs(("deeplocpro",)))
    calibration = merged_scorer.calibrate_scores(ORGANISM)
    p_values, precisions = calibration.get_statistics(
        scores, len(prediction.protein.sequence), False
    )
    assert [*prediction.p_values.values()] == pytest.approx(p_values, rel=1e-3)
    assert [*prediction.precisions.values()] == pytest.approx(precisions, abs=0.006)
    assert [*prediction.thresholds.values()] == calibration.thresholds.tolist()
    assert prediction.thresholds != builtin.thresholds
    assert (result.provenance.fitted_outside, prediction.note) == (("deeplocpro",), builtin.note)


def test_random_null_keeps_merged_scores_and_notes_builtin_p_values(predict):
    prediction = predict("deeplocpro", null="random")[0]
    assert prediction.scores == predict("deeplocpro")[0].scores
    assert prediction.p_values == predict(null="random")[0].p_values
    assert "p and q are the built-in score's" in prediction.note


def test_feature_tool_changes_scores_only_where_it_contradicts_builtin_call(predict, tmp_path):
    path = tmp_path / "phobius.txt"
    path.write_text("alpha 0 Y n3-14c20/21o\nbeta 2 Y n1-3c5/6i10-29o41-60i\n")
    alpha, beta = polyloc.predict(SEQUENCES, ORGANISM, mode="fast", uploads={"phobius": path})
    builtin_alpha, builtin_beta = predict()
    assert alpha.scores == builtin_alpha.scores
    assert beta.scores["extracellular"] > builtin_beta.scores["extracellular"]


def test_renamed_tool_is_merged_by_default_rule(predict):
    result = predict("deeplocpro", upload_prefix="other:")
    assert result.provenance.unfitted_outside == ("other",)
    assert "include other by a default rule" in result[0].note
    assert result[0].p_values == predict()[0].p_values


def test_encode_location_opinion_rejects_deeploc_version_1():
    version_1, version_2 = (parse_sample_opinions(f"deeploc-{name}")[0] for name in ("1.0", "2.0"))
    assert encode_location_opinion("deeploc", version_1, EUKARYOTIC_COMPARTMENTS) is None
    assert encode_location_opinion("deeploc", version_2, EUKARYOTIC_COMPARTMENTS) is not None


def test_build_feature_block_prefers_tmbed_to_other_mode():
    calls_by_mode = {"fast": np.zeros((2, 5)), "standard": np.ones((2, 5))}
    _, helices_only = parse_sample_opinions("tmbed-directed")
    block = build_feature_block("fast", calls_by_mode, [None, helices_only])
    assert block.tolist() == [[1, 1, 1, 1, 1], [0, 1, 1, 1, 1]]


def test_feature_tools_are_those_of_registry():
    assert {name for name, tool in TOOLS.items() if tool.kind != "location"} == FEATURE_TOOLS
