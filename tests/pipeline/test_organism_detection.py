"""The choice of organism groups."""

import numpy as np
import pytest

from polyloc.model.loader import load_model
from polyloc.model.organism_classifier import TAXA, convert_taxon_logits
from polyloc.pipeline.organism_detection import (
    detect_organisms,
    plan_organisms,
    rank_probable_groups,
)
from polyloc.prediction import Options
from polyloc.proteins.organisms import EUKARYOTES
from polyloc.training.data.records import LabeledProtein
from polyloc.training.recipes.elements.organism_probe import fit_probe
from tests.support.example_proteins import FRAGMENTS, KAR2, MALATE_SYNTHASE
from tests.support.tool_outputs import make_proteins


def simulate_plan(protein_counts, header_counts=(), separation=3.0, seed=0):
    """Draw calibrated logits: the right group's is higher by `separation` standard deviations."""
    columns = [TAXA.index(name) for name, count in protein_counts.items() for _ in range(count)]
    scores = np.random.default_rng(seed).normal(size=(len(columns), len(TAXA)))
    scores[np.arange(len(columns)), columns] += separation
    return plan_organisms(convert_taxon_logits(separation * scores), dict(header_counts), "test")


@pytest.mark.parametrize("organism", TAXA)
def test_sample_of_one_group_is_not_mixed(organism):
    for seed, count in enumerate([10, 32, 128]):
        plan = simulate_plan({organism: count}, separation=2, seed=seed)
        assert (plan.organisms, plan.inference) == ([organism], None)


def test_mixture_gets_its_groups_and_shares():
    counts = {"fungus": 40, "gram-negative": 30, "gram-positive": 20, "archaea": 10}
    expected_shares = {name: count / 100 for name, count in counts.items()}
    plan = simulate_plan(counts)
    assert set(plan.organisms) == set(counts)
    assert plan.inference.probabilities == pytest.approx(expected_shares, abs=0.06)


def test_mixture_of_kingdoms_is_any_eukaryote():
    assert simulate_plan({"animal": 18, "plant": 14}).organisms == ["eukaryote"]


def test_unlabeled_proteins_follow_headers_unless_they_contradict_them():
    assert simulate_plan({"plant": 1}, {"fungus": 500}, separation=1).organisms == ["fungus"]
    plan = simulate_plan({"archaea": 20}, {"fungus": 500})
    assert plan.protein_counts == {"fungus": 500, "archaea": 0}


def test_doubtful_protein_gets_second_group():
    logits = np.array([[0, 0, 0, 0, 1.8, -9, -9]])
    plan = plan_organisms(convert_taxon_logits(logits), {}, "test")
    assert plan.organisms == ["gram-negative"]
    assert list(plan.inference.probabilities) == ["gram-negative", "eukaryote"]


def test_alternative_of_other_domain_takes_precedence():
    probabilities = {"plant": 0.4, "gram-negative": 0.35, "archaea": 0.25}
    assert rank_probable_groups(probabilities) == {"gram-negative": 0.35, "plant": 0.4}


@pytest.mark.parametrize("mode", ["fast", "standard"])
def test_short_eukaryotic_fragments_are_not_mixed(mode):
    plan = detect_organisms(load_model(), Options(mode=mode), make_proteins(*FRAGMENTS.items()))
    assert plan.organisms == ["eukaryote"]


@pytest.mark.parametrize("mode", ["fast", "standard"])
@pytest.mark.parametrize("sequence", [KAR2, MALATE_SYNTHASE], ids=["kar2", "malate synthase"])
def test_reference_protein_that_resembles_bacterial_ones_is_eukaryotic(mode, sequence):
    plan = detect_organisms(load_model(), Options(mode=mode), make_proteins(("a", sequence)))
    assert (plan.organisms[0] in EUKARYOTES, plan.inference) == (True, None)


def test_probe_returns_likelihoods_of_fitted_taxa():
    labels = np.arange(140) % len(TAXA)
    features = np.random.default_rng(0).normal(size=(140, 20)) + 5 * np.eye(20)[labels] + 10
    proteins = [LabeledProtein("", "", frozenset({"cytoplasm"}), TAXA[i], 0) for i in labels]
    arrays = fit_probe(proteins, features)
    logits = features @ arrays["weights"] + arrays["biases"]
    assert (logits.argmax(axis=1) == labels).mean() > 0.8
