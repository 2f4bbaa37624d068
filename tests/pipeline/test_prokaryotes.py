"""Prokaryotic predictions, and inference of the organism."""

import shutil
import subprocess
from importlib.resources import files

import pytest

import polyloc
from polyloc.model.loader import load_model
from polyloc.model.organism_classifier import resolve_organism
from polyloc.proteins.compartments import PROKARYOTIC_COMPARTMENTS
from polyloc.proteins.reader import read_proteins
from polyloc.training.data.prokaryotic import PSORTB_DIRECTORY
from tests.support.commands import format_toml_table
from tests.support.deployment import Deployment
from tests.support.proteins import LYSOZYME, UBIQUITIN

ECOLI_FASTA = files("polyloc.app.pages") / "examples" / "gram-negative.fasta"
# The N-terminus of E. coli TorA, the standard example of a twin-arginine signal.
TOR_A = "MNNNDLFQASRRRFLAQLGGLTVAGMLGPSLLTPRRATAAQAATDAVISKEGILTGSHWGAIRATVKDGRFVAAKPFELDK"


def test_bacterial_prediction_has_prokaryotic_compartments_and_signals():
    result = polyloc.predict(ECOLI_FASTA, "gram-negative")
    thioredoxin, _, oxidase, barrel, lipoprotein = result
    assert tuple(thioredoxin.scores) == PROKARYOTIC_COMPARTMENTS
    calls = [prediction.locations[0] for prediction in result[:4]]
    assert calls == ["cytoplasm", "cell_membrane", "periplasm", "outer_membrane"]
    assert (oxidase.signal, oxidase.cleavage_site) == ("SP", 19)
    assert (lipoprotein.signal, lipoprotein.cleavage_site) == ("lipo", 20)
    assert polyloc.predict([TOR_A], "gram-negative")[0].signal == "Tat"
    assert any(feature.kind == "strand" for feature in barrel.opinions["membrane"].features)
    assert thioredoxin.opinions["homology"].state == "abstained"


@pytest.mark.parametrize("mode", ["standard", "fast"])
@pytest.mark.parametrize("organism", ["gram-positive", "archaea"])
def test_monoderm_prediction_excludes_periplasm_and_outer_membrane(organism, mode):
    for prediction in polyloc.predict(ECOLI_FASTA, organism, mode=mode):
        assert prediction.scores["periplasm"] == prediction.scores["outer_membrane"] == 0
        assert {"periplasm", "outer_membrane"}.isdisjoint(prediction.locations)


@pytest.mark.parametrize(
    ("proteome", "expected"),
    [
        ("yeast", "eukaryote"),
        ("podospora", "eukaryote"),
        ("ecoli", "gram-negative"),
        ("bacillus", "gram-positive"),
        ("haloferax", "archaea"),
    ],
)
def test_auto_resolves_organism_of_proteome(shared_directory, proteome, expected):
    proteins, _ = read_proteins(shared_directory / "data" / "proteomes" / f"{proteome}.fasta.gz")
    sequences = (protein.sequence for protein in proteins)
    assert resolve_organism(load_model(), "auto", sequences) == expected


@pytest.mark.parametrize("sequence", [UBIQUITIN, LYSOZYME])
def test_auto_prefers_eukaryote_and_records_inference(sequence):
    provenance = polyloc.predict([sequence]).provenance
    assert (provenance.organism, provenance.organism_inferred) == ("eukaryote", True)


def test_auto_counts_mutants_as_single_protein():
    mutants = [f"{UBIQUITIN[:index]}A{UBIQUITIN[index + 1 :]}" for index in range(1, 60)]
    assert resolve_organism(load_model(), "auto", mutants) == "eukaryote"


def test_job_merges_opinions_of_real_psortb(tmp_path):
    if not shutil.which("psort"):
        pytest.skip("needs Debian's package psortb")
    # The package does not build its BLAST indexes.
    ignore_other_groups = shutil.ignore_patterns("archaea", "grampos")
    shutil.copytree(PSORTB_DIRECTORY.parents[1], tmp_path / "conf", ignore=ignore_other_groups)
    database = tmp_path / "conf/analysis/sclblast/gramneg/sclblast"
    subprocess.run(["makeblastdb", "-dbtype", "prot", "-in", database], check=True)
    command = ["psort", "--root", "{here}", "{organism}", "-o", "long", "{input}"]
    (tmp_path / "elements.toml").write_text(format_toml_table("psortb", command=command))

    with Deployment(tmp_path, elements_file=tmp_path / "elements.toml") as deployment:
        job = deployment.run_job(ECOLI_FASTA.read_text(), organism="gram-negative")
        records = deployment.download_predictions(job["id"])
    baseline = polyloc.predict(ECOLI_FASTA, "gram-negative")
    assert records[2]["opinions"]["psortb"]["evidence"]["call"] == "Periplasmic"
    assert records[2]["locations"] == ["periplasm"]
    assert [record["scores"] for record in records] != [
        prediction.scores for prediction in baseline
    ]
