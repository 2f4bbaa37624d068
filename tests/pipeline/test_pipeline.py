"""Predictions with the shipped model."""

import json
import shutil

import numpy as np
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

import polyloc
from polyloc.elements.builtin.homology import Homology
from polyloc.elements.protocol import Chunk
from polyloc.errors import InputError, ModelError
from polyloc.model.loader import SHIPPED_MODEL_DIRECTORY, load_model
from polyloc.proteins.reader import parse_named_sequences
from polyloc.proteins.residues import AMINO_ACIDS
from tests.support.proteins import INSULIN, LYSOZYME, UBIQUITIN

DOMAIN_MODES = [
    (name, mode)
    for name, domain in load_model(SHIPPED_MODEL_DIRECTORY).domains.items()
    for mode in domain.entry.modes
]


def get_reference_proteins(location, count):
    entries, _ = load_model().domains["eukaryote"].get_element("homology").load_reference()
    return [entry for entry in entries if entry.locations == (location,)][:count]


@pytest.mark.parametrize(("domain_name", "mode"), DOMAIN_MODES)
def test_builtin_elements_conform_to_protocol(domain_name, mode):
    domain = load_model().domains[domain_name]
    organism = domain.entry.organisms[0]
    sequences = [INSULIN, "MKWVTFISLL", "Q" * 700, "M" + "X" * 50 + "UOBZJ" * 4, UBIQUITIN * 9]
    proteins = list(parse_named_sequences(("", sequence) for sequence in sequences))
    for element in domain.get_elements(mode):
        opinions = element.predict(Chunk(proteins, organism))
        assert opinions == [element.predict(Chunk([protein], organism))[0] for protein in proteins]
        for protein, opinion in zip(proteins, opinions, strict=True):
            if opinion.state == "abstained":
                assert opinion.reason
                assert not opinion.scores
                continue
            assert set(opinion.scores) == set(element.info.compartments)
            assert all(0 <= score <= 1 for score in opinion.scores.values())
            assert np.isfinite([opinion.measures[name] for name in element.info.measures]).all()
            for feature in opinion.features:
                assert 1 <= feature.start <= feature.end <= len(protein.sequence)


def test_prediction_is_independent_of_batch_and_thread_count():
    sequences = [entry.sequence for entry in get_reference_proteins("nucleus", 12)]
    batched = polyloc.predict(sequences, "animal", threads=2)[9]
    (single,) = polyloc.predict(sequences[9:10], "animal", threads=1)
    assert single.scores == batched.scores
    assert single.p_values == batched.p_values
    assert single.opinions == batched.opinions


def test_animal_prediction_excludes_plastid():
    sequences = [entry.sequence for entry in get_reference_proteins("plastid", 5)]
    plant_result = polyloc.predict(sequences, "plant")
    assert sum("plastid" in prediction.locations for prediction in plant_result) >= 4
    for prediction in polyloc.predict(sequences, "animal"):
        assert "plastid" not in prediction.locations
        assert (prediction.scores["plastid"], prediction.p_values["plastid"]) == (0, 1)
        assert prediction.signal not in ("cTP", "luTP")


def test_homology_reports_hit_or_abstains():
    (entry,) = get_reference_proteins("mitochondrion", 1)
    random_sequence = "".join(np.random.default_rng(0).choice(list(AMINO_ACIDS), 150))
    with_hit, without_hit = polyloc.predict([entry.sequence, random_sequence], "eukaryote")
    hit = with_hit.opinions["homology"].evidence["hits"][0]
    assert (hit["accession"], hit["identity"], hit["coverage"]) == (entry.accession, 1, 1)
    assert hit["evalue"] < 1e-20
    assert without_hit.opinions["homology"].state == "abstained"
    assert without_hit.locations


def test_element_failure_affects_only_its_opinion_of_that_protein(monkeypatch):
    _, expected = polyloc.predict([INSULIN, LYSOZYME], "animal")
    original_predict = Homology.predict

    def fail_on_insulin(self, chunk):
        if INSULIN in chunk.sequences:
            raise RuntimeError("injected failure")
        return original_predict(self, chunk)

    monkeypatch.setattr(Homology, "predict", fail_on_insulin)
    insulin, lysozyme = polyloc.predict([INSULIN, LYSOZYME], "animal")
    assert (insulin.locations, insulin.lacking) == (("extracellular",), ("homology",))
    assert "lacks homology" in insulin.note
    assert (lysozyme.scores, lysozyme.p_values) == (expected.scores, expected.p_values)


def test_null_distribution_is_recomputed_for_failed_element():
    scorer = load_model().domains["eukaryote"].get_scorer("standard", "stack")
    scores = np.full(len(scorer.compartments), 0.3)
    p_values, _ = scorer.calibrate_scores("plant").get_statistics(scores, 400, False)
    degraded_scorer = scorer.mark_failed(["language-model"])
    degraded_p_values, _ = degraded_scorer.calibrate_scores("plant").get_statistics(
        scores, 400, False
    )
    assert (p_values != degraded_p_values).sum() > 5


def test_random_null_changes_only_p_values():
    (held_out,) = polyloc.predict([INSULIN], null="held-out")
    (random,) = polyloc.predict([INSULIN], null="random")
    assert (held_out.scores, held_out.locations) == (random.scores, random.locations)
    assert held_out.p_values != random.p_values
    assert max(held_out.p_values["extracellular"], random.p_values["extracellular"]) < 0.05


def test_predict_accepts_paths_text_and_collections(tmp_path):
    path = tmp_path / "in.fasta"
    path.write_text(f">ins\n{INSULIN}\n")
    for source in (
        path,
        str(path),
        path.read_text(),
        {"ins": INSULIN},
        [("ins", INSULIN)],
        [SeqRecord(Seq(INSULIN), "ins")],
    ):
        (prediction,) = polyloc.predict(source)
        assert (prediction.id, prediction.locations) == ("ins", ("extracellular",))


@pytest.mark.parametrize("option", ["organism", "mode", "method", "null"])
def test_invalid_option_error_lists_choices(option):
    with pytest.raises(InputError, match=f"{option} 'nonsense'. Expected"):
        polyloc.predict([INSULIN], **{option: "nonsense"})


def test_load_model_rejects_damaged_or_newer_model(tmp_path):
    directory = shutil.copytree(SHIPPED_MODEL_DIRECTORY, tmp_path / "model")
    next(directory.rglob("network.onnx")).write_bytes(b"truncated")
    with pytest.raises(ModelError, match="damaged"):
        load_model(directory)
    (directory / "manifest.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(ModelError, match="newer polyloc"):
        load_model(directory)
