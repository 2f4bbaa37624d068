"""Every method of the shipped model, run through the pipeline."""

from dataclasses import replace

import pytest

import polyloc
from polyloc.elements.opinion import failed
from polyloc.integration.methods.registry import METHODS
from polyloc.model.loader import load_model
from polyloc.pipeline.pipeline import Pipeline
from polyloc.prediction import PREDICTION_JSON, Options
from polyloc.proteins.protein import Protein
from polyloc.report.method_explanation import list_method_inputs
from polyloc.training.workflows.published_methods import ON_DEMAND_RECIPES
from tests.support.proteins import INSULIN

PROTEIN = Protein(1, "insulin", "insulin", INSULIN)


def create_pipeline(method):
    return Pipeline(load_model(), Options(method=method), "animal")


def get_on_demand_elements(pipeline):
    elements = {element.info.name: element for element in pipeline.builtin_elements}
    return {name: element for name, element in elements.items() if name in ON_DEMAND_RECIPES}


@pytest.fixture(scope="module")
def opinions():
    pipeline = create_pipeline("rank-vote")
    opinions_by_element = pipeline.run_elements(pipeline.builtin_elements, [PROTEIN])
    return {name: opinion for name, (opinion,) in opinions_by_element.items()}


@pytest.mark.parametrize("method", METHODS)
def test_method_calls_insulin_extracellular_with_significant_p_value(opinions, method):
    pipeline = create_pipeline(method)
    prediction = pipeline.integrate_opinions(PROTEIN, opinions)
    assert prediction.locations[0] == "extracellular"
    # A single voter's smallest p-value is its false positive rate.
    has_single_voter = (
        method == "reduced-vote" and len(list_method_inputs(pipeline.provenance)) == 1
    )
    level = 0.1 if has_single_voter else 0.05
    assert prediction.p_values["extracellular"] < level < prediction.p_values["nucleus"]
    assert prediction.signal == "SP"
    assert bool(prediction.paths) == method.startswith("tree")
    assert bool(pipeline.provenance.method_detail) == (method != "stack")
    assert PREDICTION_JSON.validate_json(PREDICTION_JSON.dump_json(prediction)) == prediction


@pytest.mark.parametrize("method", ["vote-gcc", "tree", "network"])
def test_method_with_failed_element_recomputes_null_distribution(opinions, method):
    pipeline = create_pipeline(method)
    complete_prediction = pipeline.integrate_opinions(PROTEIN, opinions)
    failure = {"language-model": failed("no memory")}
    prediction = pipeline.integrate_opinions(PROTEIN, opinions | failure)
    assert prediction.locations[0] == "extracellular"
    assert "lacks language-model, which failed: no memory" in prediction.note
    assert prediction.p_values != complete_prediction.p_values


@pytest.mark.parametrize(
    ("method", "expected_names"),
    [(None, set()), ("tree-mtp", {"signal-neighbours"}), ("vote", set(ON_DEMAND_RECIPES))],
)
def test_on_demand_elements_run_only_if_method_reads_them(method, expected_names):
    assert get_on_demand_elements(create_pipeline(method)).keys() == expected_names


def test_on_demand_elements_score_extreme_sequences():
    pipeline = create_pipeline("vote")
    elements = list(get_on_demand_elements(pipeline).values())
    sequences = ["MKTAYIAKQR", "X" * 100 + "UOBZJKTAYIAKQR", "Q" * 40, INSULIN * 300]
    proteins = [replace(PROTEIN, sequence=sequence) for sequence in sequences]
    for element_opinions in pipeline.run_elements(elements, proteins).values():
        assert [opinion.state for opinion in element_opinions] == ["given"] * len(sequences)
        for opinion in element_opinions:
            assert all(0 <= score <= 1 for score in opinion.scores.values())


def test_tree_substitutes_upload_for_builtin_elements_and_reports_it(tmp_path):
    upload_path = tmp_path / "calls.tsv"
    upload_path.write_text("insulin\tmitochondrion\n")
    arguments = {"insulin": INSULIN}, "animal"
    (builtin_prediction,) = polyloc.predict(*arguments, method="tree")
    (prediction,) = polyloc.predict(*arguments, method="tree", uploads={"table": upload_path})
    assert prediction.locations[0] == "mitochondrion"
    assert prediction.paths["mitochondrion"][0].startswith("table, in place of ")
    assert "the trees read table in place of built-in elements" in prediction.note
    assert prediction.p_values == builtin_prediction.p_values
    assert "plastid" not in builtin_prediction.paths
