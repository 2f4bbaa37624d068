"""The methods paragraph and the explanation of a call describe what ran."""

import json
from dataclasses import replace

import pytest

import polyloc
from polyloc.elements.opinion import Opinion
from polyloc.report.comparison import summarize_comparison
from polyloc.report.method_explanation import collect_ballots
from polyloc.report.methods_text import format_methods_paragraph
from polyloc.report.summary_text import summarize_prediction
from tests.support.example_proteins import GLUCANASE, KAR2, format_fasta
from tests.support.predictions import export_predictions, make_prediction, make_provenance


@pytest.mark.parametrize(("organism", "expected_count"), [("fungus", 9), ("gram-positive", 4)])
def test_paragraph_counts_compartments_of_organism(organism, expected_count):
    paragraph = format_methods_paragraph(make_provenance(organism))
    assert f"each of {expected_count} compartments" in paragraph


def test_exports_do_not_credit_element_that_always_abstained():
    paragraph = json.loads(export_predictions("json", [make_prediction()]))["methods"]
    assert "elements language-model, targeting, membrane and motifs were" in paragraph
    assert "came from homology." in paragraph
    assert "came from homology." in export_predictions("html", [make_prediction()]).decode()


def test_paragraph_separates_method_inputs_from_other_elements_and_cites_source():
    detail = "1 x 5 hidden units on the rank votes of language-model, homology, targeting, motifs"
    provenance = replace(make_provenance(), method="psi", method_detail=detail)
    paragraph = format_methods_paragraph(provenance)
    assert "elements language-model, homology, targeting and motifs were" in paragraph
    assert "does not read membrane" in paragraph
    assert "Liu et al. 2013" in paragraph


def test_ballots_sum_to_scores_of_vote():
    fasta = format_fasta({"a": KAR2, "b": GLUCANASE})
    result = polyloc.predict(fasta, organism="fungus", method="vote")
    for prediction in result:
        ballots = [item for item in collect_ballots(result.provenance, prediction).values() if item]
        for name, score in prediction.scores.items():
            vote_count = sum(ballot.count(name) / len(ballot) for ballot in ballots)
            assert score == pytest.approx(vote_count / len(ballots), abs=1e-3)
    html = export_predictions("html", result, result.provenance).decode()
    assert "Votes: for " in html
    assert "undecided" not in html


@pytest.mark.parametrize(
    ("method", "detail", "expected_text"),
    [
        ("tree", "", "read MTP-DT: yes (targeting: yes). MTP-DT is a first tree"),
        (
            "vote-majority",
            "nucleus by targeting; extracellular by language-model, homology",
            "The group for extracellular is language-model (yes) and homology (no).",
        ),
        ("rank-vote", "", "gives extracellular 0.90; a score is a mean percentile"),
        ("psi", "", "a network that reads the elements' mean percentiles"),
    ],
)
def test_summary_explains_call_in_terms_of_method(method, detail, expected_text):
    provenance = replace(make_provenance(), method=method, method_detail=detail)
    paths = {"extracellular": ("MTP-DT: yes (targeting: yes)",)} if method == "tree" else {}
    prediction = replace(make_prediction(score=0.9), paths=paths)
    assert expected_text in " ".join(summarize_prediction(prediction, provenance))
    html = export_predictions("html", [prediction], provenance).decode()
    assert ("Says yes to" in html) is (method in ("tree", "vote-majority"))


@pytest.mark.parametrize(("precision", "is_flagged"), [(0.1, True), (0.87, False)])
def test_call_with_low_precision_is_flagged(precision, is_flagged):
    prediction = make_prediction()
    precisions = prediction.precisions | {"extracellular": precision}
    html = export_predictions("html", [replace(prediction, precisions=precisions)]).decode()
    assert ("seldom right" in html) is is_flagged


def test_identical_hit_is_not_described_as_homologue():
    hit = {"accession": "P1", "identity": 1, "coverage": 1, "evalue": 0, "locations": ["golgi"]}
    prediction = make_prediction(opinions={"homology": Opinion(evidence={"hits": [hit]})})
    text = " ".join(summarize_prediction(prediction))
    assert "is in the reference set, as P1" in text
    assert "homologue" not in text


def test_comparison_names_largest_difference_among_all_compartments():
    first = make_prediction(locations=("cytoplasm", "nucleus"), score=0.5)
    second = make_prediction(locations=("cytoplasm",))
    second = replace(second, scores=second.scores | {"nucleus": 0.34})
    assert summarize_comparison([first, second]).detail == (
        "Scores differ most for cytoplasm, by 0.40. "
        "Among the differing calls, most for nucleus, by 0.16."
    )
