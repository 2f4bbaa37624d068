import csv
import io
import json

import pytest

import polyloc
from polyloc.annotation import Annotation
from polyloc.elements.opinion import Feature, Opinion
from polyloc.pipeline.reconciliation.sublocations import select_sublocations
from polyloc.prediction import PREDICTION_JSON
from tests.support.predictions import export_predictions, make_prediction, make_sublocation

SCORES = {"er_lumen": 0.9, "er_membrane": 0.6, "nucleolus": 0.5, "chromosome": 0.7}
CANDIDATES = {name: {"score": score, "precision": 0.75} for name, score in SCORES.items()}
OPINIONS = {"language-model": Opinion(evidence={"sublocations": CANDIDATES})}
PREDICTION = make_prediction(
    locations=("nucleus", "mitochondrion"),
    sublocations=[
        make_sublocation("nucleolus", 0.8, 0.66),
        make_sublocation("mitochondrial_matrix", 0.3, 0.7),
    ],
)


@pytest.mark.parametrize(
    ("locations", "expected"),
    [
        (("cytoplasm",), []),
        (("nucleus",), ["chromosome", "nucleolus"]),
        (
            ("nucleus", "endoplasmic_reticulum"),
            ["chromosome", "nucleolus", "er_lumen", "er_membrane"],
        ),
    ],
)
def test_sublocations_belong_to_called_compartments(locations, expected):
    calls = select_sublocations(OPINIONS, locations, Annotation())
    assert calls == tuple(make_sublocation(name, SCORES[name]) for name in expected)


def test_transmembrane_protein_is_not_called_to_lumen():
    annotation = Annotation(topology=(Feature("helix", 10, 30),))
    calls = select_sublocations(OPINIONS, ("endoplasmic_reticulum",), annotation)
    assert [call.name for call in calls] == ["er_membrane"]


def test_soluble_protein_with_retention_signal_is_not_called_to_membrane():
    annotation = Annotation(motifs=(("motifs", Feature("er_retention", 679, 682)),))
    calls = select_sublocations(OPINIONS, ("endoplasmic_reticulum",), annotation)
    assert [call.name for call in calls] == ["er_lumen"]


def test_mode_without_language_model_has_no_sublocations():
    assert select_sublocations({}, ("nucleus",), Annotation()) == ()


def test_table_lists_sublocations_with_go_ids_and_precisions():
    text = export_predictions("tsv", [PREDICTION]).decode()
    [row] = csv.DictReader(io.StringIO(text), delimiter="\t")
    assert row["sublocations"] == "nucleolus|mitochondrial_matrix"
    assert row["sublocation_go"] == "GO:0005730|GO:0005759"
    assert row["sublocation_precisions"] == "0.66|0.7"


def test_gaf_omits_sublocation_with_low_score():
    lines = export_predictions("gaf", [PREDICTION]).decode().splitlines()
    go_ids = [line.split("\t")[4] for line in lines if not line.startswith("!")]
    assert go_ids == ["GO:0005634", "GO:0005739", "GO:0005730"]


def test_sublocations_survive_storage_and_saved_result(tmp_path):
    stored = PREDICTION_JSON.validate_json(PREDICTION_JSON.dump_json(PREDICTION))
    path = tmp_path / "result.json"
    path.write_bytes(export_predictions("json", [stored]))
    assert polyloc.load(path)[0].sublocations == PREDICTION.sublocations


def test_saved_result_rejects_sublocation_of_uncalled_compartment(tmp_path):
    document = json.loads(export_predictions("json", [PREDICTION]))
    document["predictions"][0]["locations"] = ["nucleus"]
    path = tmp_path / "result.json"
    path.write_text(json.dumps(document))
    with pytest.raises(polyloc.InputError, match="part of one of its locations"):
        polyloc.load(path)
