"""Fitting the integrators to external elements."""

import csv
import zlib

import numpy as np
import pytest

import polyloc
from polyloc.errors import InputError
from polyloc.evaluation.tables import summarize_metrics
from polyloc.model.loader import HELD_OUT_FILE, SHIPPED_MODEL_DIRECTORY, load_model
from polyloc.training.data.eukaryotic import load_swissprot
from polyloc.training.recipes.integrators.stack import BackgroundStackRecipe
from tests.support.commands import format_fake_predictor_toml
from tests.support.training import write_label_table

COLUMNS = ("nucleus", "mitochondrion", "extracellular")
SWAPPED_LABELS = {"Nucleus": "mitochondrion", "Mitochondrion": "nucleus", "Medium": "extracellular"}


def write_swapped_results(path, rows, columns=COLUMNS):
    """Write the output of a tool that is perfect, except that it swaps two compartments."""
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", *columns])
        for name, label, _ in rows:
            noise = zlib.crc32(name.encode()) % 10 / 100
            scores = (0.8 * (column == SWAPPED_LABELS[label]) + noise for column in columns)
            writer.writerow([name, *scores])
    return path


def fit_to_results(custom_model, results_path, output_directory, *arguments):
    return custom_model.run_train(
        *(custom_model.table_path, "--base", custom_model.model_directory),
        *("--with", f"swapped:table={results_path}", "-o", output_directory, *arguments),
    )


def predict_rows(model_directory, rows, results_path=None, element_name="swapped", **options):
    uploads = {f"{element_name}:table": results_path} if results_path else None
    named_sequences = [(name, sequence) for name, _, sequence in rows]
    return polyloc.predict(
        named_sequences, model=model_directory, uploads=uploads, threads=1, **options
    )


def get_element_checksums(model_directory):
    checksums = load_model(model_directory).manifest.checksums
    # A refit drops the stored opinions of truncated proteins, which no external element scored.
    return {
        path: checksum
        for path, checksum in checksums.items()
        if "/elements/" in path and not path.endswith(HELD_OUT_FILE)
    }


@pytest.fixture(scope="module")
def external_fit_model(custom_model, labelled_rows, tmp_path_factory):
    """The directory of the custom model, refitted to `swapped` on its own training proteins."""
    directory = tmp_path_factory.mktemp("external-fit")
    results_path = write_swapped_results(directory / "results.csv", labelled_rows.training)
    arguments = results_path, directory / "model", "--method", "stack,tree"
    result = fit_to_results(custom_model, *arguments)
    assert result.exit_code == 0, result.stderr
    return directory / "model"


def test_external_fit_leaves_builtin_elements_unchanged(custom_model, external_fit_model):
    base_checksums = get_element_checksums(custom_model.model_directory)
    changed_files = get_element_checksums(external_fit_model).items() - base_checksums.items()
    assert {path.split("/")[2] for path, _ in changed_files} == {"swapped"}
    base_block, block = (
        load_model(directory).domains["eukaryote"].get_stored_blocks("composition")["real"]
        for directory in (custom_model.model_directory, external_fit_model)
    )
    np.testing.assert_array_equal(block, base_block)


@pytest.mark.parametrize("method", ["stack", "tree"])
def test_fitted_element_affects_scores_and_p_values(
    external_fit_model, labelled_rows, tmp_path, method
):
    rows = labelled_rows.test[:18]
    results_path = write_swapped_results(tmp_path / "results.csv", rows)
    result = predict_rows(external_fit_model, rows, results_path, method=method)
    baseline = predict_rows(external_fit_model, rows, method=method)
    top_locations = [prediction.locations[0] for prediction in result]
    assert top_locations == [label.lower() for _, label, _ in rows]
    assert result.provenance.fitted_outside == ("swapped",)
    assert result.provenance.unfitted_outside == ()
    assert not any("swapped" in prediction.note for prediction in result)
    assert [prediction.p_values for prediction in result] != [
        prediction.p_values for prediction in baseline
    ]
    assert all("lacks swapped, which was not run" in prediction.note for prediction in baseline)

    scorer = load_model(external_fit_model).domains["eukaryote"].get_scorer("standard", method)
    scores = np.array(list(result[0].scores.values()))
    expected, _ = scorer.calibrate_scores("eukaryote").get_statistics(
        scores, len(rows[0][2]), False
    )
    assert list(result[0].p_values.values()) == pytest.approx(expected, rel=1e-3)


def test_upload_with_other_name_uses_default_merge(external_fit_model, labelled_rows, tmp_path):
    rows = labelled_rows.test[:3]
    results_path = write_swapped_results(tmp_path / "results.csv", rows)
    result = predict_rows(external_fit_model, rows, results_path, element_name="other")
    assert result.provenance.unfitted_outside == ("other",)
    assert "other by a default rule" in result[0].note
    assert result[0].p_values == predict_rows(external_fit_model, rows)[0].p_values


def test_fitted_element_rejects_missing_column_and_random_null(
    external_fit_model, labelled_rows, tmp_path
):
    rows = labelled_rows.test[:3]
    partial_path = write_swapped_results(tmp_path / "partial.csv", rows, COLUMNS[:2])
    with pytest.raises(InputError, match="scores for extracellular, which the file lacks"):
        predict_rows(external_fit_model, rows, partial_path)
    complete_path = write_swapped_results(tmp_path / "complete.csv", rows)
    with pytest.raises(InputError, match="no opinions of swapped on random sequences"):
        predict_rows(external_fit_model, rows, complete_path, null="random")


def test_external_fit_excludes_training_proteins_and_homologues(
    custom_model, labelled_rows, tmp_path
):
    builtin_homologues = [
        (f"{name}b", label, sequence[:-3] + "GGG")
        for name, label, sequence in labelled_rows.training[:6]
    ]
    rows = [*labelled_rows.test[:90], *builtin_homologues]
    tool_sequences = [
        *(sequence for _, _, sequence in rows[:4]),
        *(sequence[:20] + "AAAAA" + sequence[25:] for _, _, sequence in rows[4:9]),
    ]
    tool_training_path = tmp_path / "tool_training.fasta"
    tool_training_path.write_text(
        "".join(f">t{index}\n{sequence}\n" for index, sequence in enumerate(tool_sequences))
    )
    results_path = write_swapped_results(tmp_path / "results.csv", rows[:40] + rows[43:])
    result = custom_model.run_train(
        write_label_table(tmp_path / "labels.csv", rows),
        *("--base", custom_model.model_directory, "-o", tmp_path / "model"),
        *("--elements", "composition,homology", "--with", f"swapped:table={results_path}"),
        *("--trained-on", f"swapped={tool_training_path}"),
    )
    assert result.exit_code == 0
    counts = {
        line.split(" proteins that ")[1]: int(line.split()[1])
        for line in result.stderr.splitlines()
        if line.startswith("Excluded")
    }
    assert counts["a tool has no result for."] == 3
    assert counts["are swapped's training proteins or their homologues."] >= 9
    assert counts["are homologues of the built-in elements' training proteins."] >= 6
    labels = load_model(tmp_path / "model").domains["eukaryote"].held_out_arrays["labels"]
    assert len(labels) == len(rows) - sum(counts.values()) > 50


def test_external_fit_runs_local_command_and_does_not_cache_failure(
    custom_model, tmp_path, monkeypatch
):
    def count_cached_batches():
        paths = custom_model.cache_directory.glob("batch-opinions-*/*")
        return sum(b'"mine"' in path.read_bytes() for path in paths)

    elements_path = tmp_path / "elements.toml"
    monkeypatch.setenv("POLYLOC_ELEMENTS_FILE", str(elements_path))
    arguments = (
        *(custom_model.table_path, "--base", custom_model.model_directory),
        *("-o", tmp_path / "model", "--elements", "mine"),
    )
    elements_path.write_text(format_fake_predictor_toml("mine", "crash"))
    result = custom_model.run_train(*arguments)
    assert result.exit_code == 1
    assert "mine failed for 120 of 120 proteins" in result.stderr
    assert count_cached_batches() == 0

    elements_path.write_text(format_fake_predictor_toml("mine", "ok"))
    result = custom_model.run_train(*arguments, "--method", "vote-gcc")
    assert result.exit_code == 0
    assert "Warning: mine's training proteins are unknown" in result.stderr
    assert count_cached_batches() == 1
    provenance = polyloc.predict("MKWVTFISLLLLFSSAYSRGVFRR", model=tmp_path / "model").provenance
    assert provenance.fitted_outside == ("mine",)


def test_small_external_fit_uses_base_proteins_as_background(
    custom_model, labelled_rows, tmp_path, monkeypatch
):
    background_sizes, write_integrator = [], BackgroundStackRecipe.write_integrator

    def record_background_size(self, *arguments):
        background_sizes.append(len(self.background.labels))
        write_integrator(self, *arguments)

    monkeypatch.setattr(BackgroundStackRecipe, "write_integrator", record_background_size)
    results_path = write_swapped_results(tmp_path / "results.csv", labelled_rows.training[:45])
    assert fit_to_results(custom_model, results_path, tmp_path / "model").exit_code == 0
    assert background_sizes == [120 - 45]
    rows = summarize_metrics(load_model(tmp_path / "model").domains["eukaryote"])
    assert rows["stack"]["micro_f1"] > rows["stack, without swapped"]["micro_f1"] > 0.6


def test_external_fit_rejects_unnamed_table(custom_model, labelled_rows, tmp_path):
    results_path = write_swapped_results(tmp_path / "results.csv", labelled_rows.training)
    result = custom_model.run_train(
        custom_model.table_path, "--with", f"table={results_path}", "-o", tmp_path / "model"
    )
    assert result.exit_code == 2
    assert "mytool:table=" in result.stderr


def test_external_fit_of_shipped_model_reuses_stored_opinions(
    custom_model, shared_directory, tmp_path
):
    data_directory = shared_directory / "data"
    results_path = tmp_path / "results.tsv"
    results_path.write_text(
        "".join(
            f"{protein.accession}\t{min(protein.locations)}\n"
            for protein in load_swissprot(data_directory)[::15]
        )
    )
    arguments = "--data", data_directory, "-o", tmp_path / "model", "--method", "vote-gcc"
    result = custom_model.run_train(*arguments, "--with", f"deeploc:table={results_path}")
    assert result.exit_code == 2
    assert "deeploc's training proteins" in result.stderr

    result = custom_model.run_train(*arguments, "--with", f"oracle:table={results_path}")
    assert result.exit_code == 0
    assert "Running" not in result.stderr
    model = load_model(tmp_path / "model")
    assert model.organisms == load_model(SHIPPED_MODEL_DIRECTORY).organisms
    vote = model.domains["eukaryote"].get_scorer("standard", "vote-gcc").integrator
    weights = dict(zip(vote.ensemble.member_names, vote.fits[None].weights, strict=True))
    assert weights["oracle"] == 1
    assert weights["language-model"] > 0.5
