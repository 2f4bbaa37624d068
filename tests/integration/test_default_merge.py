import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polyloc.core.arrays import logit
from polyloc.elements.opinion import Opinion
from polyloc.elements.parsers.deeploc import THRESHOLDS as DEEPLOC_THRESHOLDS
from polyloc.integration.default_merge import apply_votes, merge_by_default_rule
from polyloc.integration.thresholds import (
    build_compartment_mask,
    call_compartments,
    choose_thresholds,
)
from polyloc.model.loader import load_model
from polyloc.proteins.compartments import EUKARYOTIC_COMPARTMENTS as COMPARTMENTS
from tests.support.tool_outputs import SAMPLES, parse_sample_opinions, parse_tool_output

SIGNAL_PEPTIDE, NO_SIGNAL_PEPTIDE = parse_sample_opinions("signalp-5")


def parse_opinion(tool, text):
    (record,) = parse_tool_output(tool, text)
    return record.opinion


def compute_shifts(builtin_scores, *opinions):
    """Return each compartment's change in log-odds. An omitted compartment scores 0.01."""
    scores = np.array([builtin_scores.get(name, 0.01) for name in COMPARTMENTS])
    shifts = logit(merge_by_default_rule(scores, COMPARTMENTS, opinions)) - logit(scores)
    return dict(zip(COMPARTMENTS, shifts.round(3).tolist(), strict=True))


def get_raised_compartments(shifts):
    return {name for name, shift in shifts.items() if shift > 0}


@pytest.fixture(scope="module")
def measure_f1_change():
    """A function of a tool's scores for the shipped model's held-out eukaryotic proteins."""
    scorer = load_model().domains["eukaryote"].get_scorer("fast", "stack")
    labels, scores = scorer.held_out.labels, scorer.score_out_of_fold(scorer.held_out)
    mask = build_compartment_mask(scorer.held_out.table.organisms, COMPARTMENTS)
    thresholds = choose_thresholds(scores, labels)

    def compute_micro_f1(merged_scores):
        calls = call_compartments(merged_scores, thresholds, mask)
        return 2 * (calls & labels).sum() / (calls.sum() + labels.sum())

    def measure(create_tool_scores):
        tool_scores = create_tool_scores(labels)[np.newaxis]
        return compute_micro_f1(apply_votes(scores, tool_scores)) - compute_micro_f1(scores)

    return measure


def test_uninformative_tool_costs_under_limit(measure_f1_change):
    generator, one_hot = np.random.default_rng(0), np.eye(len(COMPARTMENTS))
    tools = [
        lambda labels: generator.random(labels.shape),
        lambda labels: generator.choice(one_hot, len(labels)),
        *(lambda _, row=row: row for row in one_hot),
    ]
    assert min(map(measure_f1_change, tools)) > -0.005


def test_informative_tool_raises_micro_f1(measure_f1_change):
    generator = np.random.default_rng(0)
    assert (
        measure_f1_change(lambda labels: (labels + 2 * generator.random(labels.shape)) / 3) > 0.005
    )


def test_hard_call_shifts_log_odds_by_documented_amounts():
    shifts = compute_shifts({"nucleus": 0.5}, parse_opinion("table", "a\tgolgi"))
    assert shifts == dict.fromkeys(COMPARTMENTS, -0.035) | {"golgi": 0.315}


def test_copies_of_tool_count_once():
    opinion = parse_opinion("table", "a\tgolgi")
    assert compute_shifts({}, opinion, opinion) == compute_shifts({}, opinion)


@pytest.mark.parametrize(("score", "expected_shift"), [(0.9, 0.315), (0.1, -0.035)])
def test_tool_with_one_compartment_shifts_only_that_one(score, expected_shift):
    shifts = compute_shifts({}, Opinion(scores={"nucleus": score}))
    assert shifts == dict.fromkeys(COMPARTMENTS, 0) | {"nucleus": expected_shift}


def test_scores_are_compared_relative_to_stated_thresholds():
    opinion = Opinion(scores=DEEPLOC_THRESHOLDS, evidence={"thresholds": DEEPLOC_THRESHOLDS})
    assert not any(compute_shifts({}, opinion).values())
    assert any(compute_shifts({}, Opinion(scores=DEEPLOC_THRESHOLDS)).values())


@pytest.mark.parametrize("compartment", ["cell_membrane", "endoplasmic_reticulum"])
def test_signal_peptide_raises_best_secretory_compartment(compartment):
    builtin_scores = {compartment: 0.3, "extracellular": 0.05, "cytoplasm": 0.5}
    assert get_raised_compartments(compute_shifts(builtin_scores, SIGNAL_PEPTIDE)) == {compartment}


def test_two_features_raise_compartment_that_both_allow():
    opinion = parse_opinion("phobius", "a 1 Y n3-14c20/21o80-100i")
    builtin_scores = {"extracellular": 0.45, "cell_membrane": 0.3, "mitochondrion": 0.4}
    assert get_raised_compartments(compute_shifts(builtin_scores, opinion)) == {"cell_membrane"}


def test_absent_feature_changes_no_score():
    assert not any(compute_shifts({"extracellular": 0.9}, NO_SIGNAL_PEPTIDE).values())


def test_single_n_terminal_tmhmm_helix_is_ignored():
    n_terminal_helix, internal_helix = (
        parse_opinion("tmhmm", f"a\tlen=200\tPredHel=1\tTopology=i{span}o")
        for span in ("5-24", "105-124")
    )
    assert not any(compute_shifts({"extracellular": 0.8}, n_terminal_helix).values())
    assert compute_shifts({"extracellular": 0.8}, internal_helix)["extracellular"] < 0


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(
    st.fixed_dictionaries(dict.fromkeys(COMPARTMENTS, st.floats(0.001, 0.999))),
    st.lists(st.sampled_from(sorted(SAMPLES)), max_size=4),
    st.integers(0, 1),
)
def test_shifts_are_bounded_and_independent_of_tool_order(builtin_scores, sample_names, index):
    opinions = [parse_sample_opinions(name)[index] for name in sample_names]
    shifts = compute_shifts(builtin_scores, *opinions)
    assert all(-0.035 <= shift <= 0.315 for shift in shifts.values())
    assert shifts == pytest.approx(compute_shifts(builtin_scores, *opinions[::-1]), abs=2e-3)
