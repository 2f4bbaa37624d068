"""The filter language, on synthetic predictions."""

from dataclasses import replace

import pytest

import polyloc
from polyloc.annotation import Annotation
from polyloc.elements.opinion import Feature, failed
from polyloc.filtering.id_list import load_id_list
from polyloc.prediction import Result, Selection
from polyloc.proteins.compartments import PROKARYOTIC_COMPARTMENTS
from tests.support.predictions import (
    make_prediction,
    make_provenance,
    make_signal_peptide,
    make_skipped_prediction,
)

SIGNAL = make_signal_peptide()
LIPOPROTEIN_SIGNAL = Feature("lipoprotein_signal_peptide", 1, 20, 0.9)
HELIX = [Feature("helix", 40, 60)]
BARREL = [Feature("strand", 40, 50)]
EUKARYOTIC_RESULT = Result(
    make_provenance(),
    [
        make_prediction("sp|P01308|INS_HUMAN", 1, peptide=SIGNAL),
        make_prediction("leaderless", 2, sequence="M" * 30),
        make_prediction(
            "gpi", 3, peptide=SIGNAL, membrane_features=[Feature("gpi_anchor", 80, 101)]
        ),
        make_prediction("kdel", 4, peptide=SIGNAL, motifs=[Feature("er_retention", 98, 101)]),
        make_prediction("receptor", 5, locations=["cell_membrane"], membrane_features=HELIX),
        make_prediction("carrier", 6, locations=["mitochondrion"], membrane_features=HELIX),
        replace(
            make_prediction("ras", 7, locations=["cell_membrane"]),
            reconciled=Annotation(membrane_type="lipid-anchored"),
        ),
        make_prediction("failed", 8, peptide=SIGNAL, opinions={"membrane": failed("timeout")}),
        make_skipped_prediction("skipped", 9),
    ],
)
PROKARYOTIC_PREDICTIONS = [
    make_prediction(protein_id, compartments=PROKARYOTIC_COMPARTMENTS, **fields)
    for protein_id, fields in {
        "flagellin": {},
        "lipoprotein": {"peptide": LIPOPROTEIN_SIGNAL},
        "barrel": {"membrane_features": BARREL, "locations": ["outer_membrane", "extracellular"]},
        "missed-barrel": {"peptide": SIGNAL, "locations": ["extracellular", "outer_membrane"]},
        "permease": {"membrane_features": HELIX, "locations": ["cell_membrane"]},
        "wall": {"locations": ["cell_wall"]},
    }.items()
]


def select_ids(result, *filters, **parameters):
    return [prediction.id for prediction in polyloc.filter_result(result, *filters, **parameters)]


@pytest.mark.parametrize(
    ("expression", "expected_ids"),
    [
        ("secretome", ["sp|P01308|INS_HUMAN"]),
        ("surfaceome", ["gpi", "receptor"]),
        ("preset=membrane", ["gpi", "receptor", "carrier", "ras"]),
        ("membrane&location=mitochondrion&location=nucleus", ["carrier"]),
        ("max_length=30", ["leaderless"]),
        ("min_length=31&max_length=100", []),
        ("id=p01308&id=KDEL&id=recept", ["sp|P01308|INS_HUMAN", "kdel"]),
        ("signal=SP&max_helices=0&without_motif=gpi_anchor", ["sp|P01308|INS_HUMAN", "kdel"]),
        ({"id": ("gpi", "skipped"), "scored": False, "weak": None}, ["skipped"]),
        ({"compartment": "mitochondrion", "max_q": 0.002}, ["carrier"]),
    ],
)
def test_filter_selects_expected_eukaryotic_proteins(expression, expected_ids):
    assert select_ids(EUKARYOTIC_RESULT, expression) == expected_ids


@pytest.mark.parametrize(
    ("organism", "preset", "expected_ids"),
    [
        ("gram-negative", "secretome", ["flagellin"]),
        ("gram-negative", "surfaceome", ["barrel"]),
        ("gram-positive", "surfaceome", ["lipoprotein", "permease", "wall"]),
        ("gram-negative", "membrane", ["lipoprotein", "barrel", "permease"]),
    ],
)
def test_preset_selects_expected_prokaryotic_proteins(organism, preset, expected_ids):
    result = Result(make_provenance(organism), PROKARYOTIC_PREDICTIONS)
    assert select_ids(result, preset) == expected_ids


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("secretom", "Invalid preset 'secretom'"),
        ("locaton=nucleus", "Did you mean location"),
        ("secretome&membrane", "preset is repeated"),
        ("min_length=1&min_length=2", "min_length is repeated"),
        ("location=", "location has no value"),
        ("location=nucleolus", "Invalid compartment"),
        ("membrane_type=solubel", "Invalid membrane_type"),
        ("max_length=short", "Invalid max_length 'short'. Expected a whole number"),
        ("weak=maybe", "Invalid weak 'maybe'. Expected true or false"),
        ("min_helices=-1", "Expected at least 0"),
        ("preset=all", "Expected 'secretome', 'surfaceome' or 'membrane'"),
        ("max_p=0.1", "Choose the compartment"),
        ({"id": []}, "empty list"),
        ({"weak": [True, False]}, "weak is repeated"),
        (3, "not int"),
    ],
)
def test_invalid_filter_raises_input_error(expression, message):
    with pytest.raises(polyloc.InputError, match=message):
        polyloc.filter_result(EUKARYOTIC_RESULT, expression)


def test_preset_rejects_model_without_required_element():
    result = Result(replace(make_provenance(), elements=()), [])
    with pytest.raises(polyloc.InputError, match="needs the element targeting"):
        polyloc.filter_result(result, "secretome")


def test_second_filter_keeps_first_description_and_total():
    first = polyloc.filter_result(EUKARYOTIC_RESULT, "membrane", min_length=5)
    second = polyloc.filter_result(first, id=["gpi", *"abcde"])
    assert second.provenance.selection == Selection(
        "membrane&min_length=5, then id=list-of-6", 1, 9
    )
    assert "lacks 5 ids" in second.warnings[0]
    assert polyloc.filter_result(EUKARYOTIC_RESULT) == EUKARYOTIC_RESULT


@pytest.mark.parametrize(
    "text",
    ["\ufeffa\r\nb\r\n\r\na", "# ids\na, b", '"a"\t1.5\n"b"\t2', ">a first\nMKV\n>b\nMKV\n"],
)
def test_load_id_list_accepts_common_layouts(text, tmp_path):
    (tmp_path / "ids.txt").write_bytes(text.encode())
    assert load_id_list(tmp_path / "ids.txt") == ["a", "b"]
