"""Models trained by earlier releases must load and reproduce their recorded predictions.

Never regenerate the archives: each contains a model and the output of the release that trained it.
"""

import json
import tarfile
from pathlib import Path

import pytest

import polyloc
from polyloc.model.loader import load_model
from polyloc.report.summary_text import summarize_prediction


def extract_archive(release, directory):
    """Extract a release's archive into `directory`, and return its recorded predictions."""
    with tarfile.open(Path(__file__).with_name(f"model-{release}.tar.xz")) as archive:
        archive.extractall(directory, filter="data")
    return json.loads((directory / "predicted.json").read_text())


def assert_predictions_match(predictions, expected_predictions):
    for prediction, expected in zip(predictions, expected_predictions, strict=True):
        assert list(prediction.locations) == expected["locations"]
        assert prediction.scores == pytest.approx(expected["scores"], abs=2e-4)
        assert prediction.p_values == pytest.approx(expected["p_values"], abs=0.02)


def test_format_1_model_reproduces_recorded_predictions(tmp_path):
    expected_by_sequence = extract_archive("0.1.0", tmp_path)
    assert load_model(tmp_path / "screen").manifest.format_version == 1
    result = polyloc.predict(list(expected_by_sequence), model=tmp_path / "screen")
    assert result[0].opinions["homology"].state == "given"
    assert_predictions_match(result, expected_by_sequence.values())


def test_model_without_lengths_states_no_precision_for_peptide(tmp_path):
    extract_archive("0.1.0", tmp_path)
    (prediction,) = polyloc.predict(["MKTLLLAVAV"], model=tmp_path / "screen")
    assert "do not hold below 40 residues" in prediction.note
    assert "%" not in summarize_prediction(prediction)[0]


@pytest.mark.parametrize(
    "method", ["stack", "reduced-vote", "vote-majority", "tree", "rank-vote", "psi"]
)
def test_format_2_model_reproduces_recorded_predictions(tmp_path, method):
    """Cover each integrator class, a scored reference and a fitted external element."""
    expected_by_id = extract_archive("0.2.0", tmp_path)[method]
    assert load_model(tmp_path / "screen").manifest.format_version == 2
    result = polyloc.predict(
        tmp_path / "query.fasta",
        model=tmp_path / "screen",
        method=method,
        uploads={"mytool:table": tmp_path / "calls.tsv"},
    )
    assert result.provenance.fitted_outside == ("mytool",)
    assert "predicted_nucleus" in result[0].opinions["homology"].measures
    assert_predictions_match(result, expected_by_id.values())
