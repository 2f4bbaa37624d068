"""The shipped model's annotation of proteins whose features UniProt describes."""

import re

import pytest

import polyloc
from polyloc.proteins.reader import read_proteins
from polyloc.report.sequence_track import build_sequence_track
from polyloc.report.summary_text import summarize_prediction
from polyloc.report.tag_advice import build_tag_advice
from polyloc.training.data.eukaryotic import load_human_proteins
from tests.support.contradictions import find_contradictions
from tests.support.predictions import export_predictions

HUMAN_ACCESSIONS = {
    "EGFR": "P00533",
    "HER2": "P04626",
    "ALB": "P02768",
    "BiP": "P11021",
    "CALR": "P27797",
    "CD59": "P13987",
    "ACE": "P12821",
    "ADRB2": "P07550",
    "CFTR": "P13569",
    "CD55": "P08174",
    "HRAS": "P01112",
    "SRC": "P12931",
    "RAB7A": "P51149",
    "TOMM20": "Q15388",
    "MDH2": "P40926",
    "LAMP1": "P11279",
    "LAMP2": "P13473",
}
# By proteome: its organism, and the gene names or accessions of the proteins to predict.
PROTEOME_SELECTIONS = {
    "yeast": ("fungus", "CUP1-1 KAR2 SEC20 YDJ1 UBC6 PEX15 GAS1"),
    "podospora": ("fungus", "B2AZB6 B2B325 B2AN79"),
    "ecoli": ("gram-negative", "lpp pal nlpA ppdD ompC tolC phoA"),
    "bacillus": ("gram-positive", "NP_388665.1"),
}
SHORT_PEPTIDES = {"ten": "MKTLLLAVAV", "eleven": "MRLSRLRFLSE"}


@pytest.fixture(scope="module")
def sequences_by_organism(shared_directory):
    data_directory = shared_directory / "data"
    human = {protein.accession: protein.sequence for protein in load_human_proteins(data_directory)}
    sequences = {"animal": {name: human[key] for name, key in HUMAN_ACCESSIONS.items()}}
    for proteome, (organism, names) in PROTEOME_SELECTIONS.items():
        proteins, _ = read_proteins(data_directory / "proteomes" / f"{proteome}.fasta.gz")
        sequences.setdefault(organism, {}).update(
            (name, protein.sequence)
            for protein in proteins
            for name in {*protein.id.split("|"), *re.findall(r"GN=(\S+)", protein.header)}
            if name in names.split()
        )
    fungal, bacterial = sequences["fungus"], sequences["gram-negative"]
    fungal |= SHORT_PEPTIDES | {f"GAS1-{end}": fungal["GAS1"][:end] for end in (526, 536)}
    fungal["V-KAR2"] = "V" + fungal["KAR2"][1:]
    bacterial |= {f"{start}-phoA": start + bacterial["phoA"][1:] for start in "VL"}
    return sequences


@pytest.fixture(scope="module", params=["standard", "fast"])
def predictions(request, sequences_by_organism):
    return {
        prediction.id: prediction
        for organism, sequences in sequences_by_organism.items()
        for prediction in polyloc.predict(sequences, organism, mode=request.param, threads=1)
    }


def find_motifs(prediction, kind):
    return [motif for _, motif in prediction.annotation.motifs if motif.kind == kind]


def test_no_protein_has_contradictory_features(predictions):
    for name, prediction in predictions.items():
        assert not find_contradictions(prediction.protein.sequence, prediction.annotation), name


@pytest.mark.parametrize("name", ["EGFR", "HER2"])
def test_receptor_kinase_has_one_helix_and_cytoplasmic_kinase(predictions, name):
    assert predictions[name].tm_helices == 1
    assert predictions[name].annotation.topology[-1].detail == "cytoplasm"


@pytest.mark.parametrize("name", ["CUP1-1", "B2AZB6", "B2B325", *SHORT_PEPTIDES])
def test_implausible_peptide_is_neither_reported_nor_cut(predictions, name):
    prediction = predictions[name]
    assert prediction.signal == "none"
    mature_lines = export_predictions("mature", [prediction]).decode().splitlines()
    assert "".join(mature_lines[1:]) == prediction.protein.sequence


def test_short_peptide_states_no_high_precision(predictions):
    peptide = predictions["ten"]
    assert peptide.is_calibrated
    assert max(peptide.precisions.values()) < 0.85


def test_kar2_has_signal_peptide_and_hdel(predictions):
    kar2 = predictions["KAR2"]
    assert (kar2.signal, kar2.cleavage_site, kar2.tm_helices) == ("SP", 42, 0)
    assert find_motifs(kar2, "er_retention")
    assert build_tag_advice(kar2).recommendation.startswith("Tag neither end.")


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *((name, "nuclear_import") for name in ("ALB", "BiP", "CALR")),
        *((name, "lipid_anchor") for name in ("CD59", "ACE", "ADRB2")),
        *((name, "pts1") for name in ("ADRB2", "CFTR")),
    ],
)
def test_inaccessible_motif_is_not_reported(predictions, name, kind):
    assert kind in {feature.kind for feature in predictions[name].opinions["motifs"].features}
    assert not find_motifs(predictions[name], kind)


@pytest.mark.parametrize(
    ("name", "expected_signal"),
    [
        ("SEC20", "ER retention signal at 380"),
        ("YDJ1", "Lipid anchor at 406"),
        ("UBC6", "Tail anchor at"),
        ("PEX15", "Tail anchor at"),
        ("NP_388665.1", "Sortase anchor signal at"),
        ("ompC", "Membrane barrel"),
    ],
)
def test_tag_advice_names_c_terminal_signal(predictions, name, expected_signal):
    advice = build_tag_advice(predictions[name])
    c_terminus = advice.termini[1]
    assert expected_signal in " ".join(c_terminus.conflicts + c_terminus.warnings)
    assert not advice.recommendation.startswith(("Either end", "Tag the C"))


def test_tag_advice_covers_exported_bacterial_protein(predictions):
    recommendation = build_tag_advice(predictions["phoA"]).recommendation
    assert recommendation.startswith("Tag the C-terminus.")
    assert "superfolder" in recommendation


@pytest.mark.parametrize(
    ("name", "expected_site"), [("CD55", 353), ("CD59", 102), ("GAS1", 528), ("B2AN79", 233)]
)
def test_gpi_anchor_is_one_feature_with_omega_site(predictions, name, expected_site):
    """The site of B2AN79 is a prediction; the others are experimental."""
    prediction = predictions[name]
    assert prediction.annotation.omega_site == expected_site
    assert [motif.start for motif in find_motifs(prediction, "gpi_anchor")] == [expected_site + 1]
    assert export_predictions("gff3", [prediction]).count(b"Name=GPI anchor signal") == 1


@pytest.mark.parametrize(
    ("names", "expected_type", "expected_subtype"),
    [
        ("GAS1-526 GAS1-536 ALB YDJ1", "soluble", None),
        ("GAS1 B2AN79", "GPI-anchored", None),
        ("HRAS RAB7A", "lipid-anchored", "prenylated"),
        ("SRC", "lipid-anchored", "myristoylated"),
        ("lpp pal nlpA", "lipid-anchored", "lipoprotein"),
        ("EGFR ACE LAMP1", "transmembrane", "type I"),
        ("SEC20 ppdD", "transmembrane", "type II"),
        ("UBC6 PEX15", "transmembrane", "tail-anchored"),
        ("ADRB2 CFTR", "transmembrane", "multi-pass"),
        ("ompC tolC", "transmembrane", "beta-barrel"),
    ],
)
def test_membrane_type_is_as_expected(predictions, names, expected_type, expected_subtype):
    for name in names.split():
        annotation = predictions[name].annotation
        assert annotation.membrane_type == expected_type, name
        assert annotation.membrane_subtype == expected_subtype, name


@pytest.mark.parametrize("name", ["LAMP1", "LAMP2"])
def test_lamp_ends_in_tyrosine_motif(predictions, name):
    (motif,) = find_motifs(predictions[name], "tyrosine_motif")
    assert motif.end == len(predictions[name].protein.sequence)


def test_lipoprotein_with_aspartate_is_called_to_inner_membrane(predictions):
    nlpa = predictions["nlpA"]
    assert (nlpa.locations, nlpa.weak) == (("cell_membrane",), False)
    assert "+2 rule" in nlpa.note
    is_below_threshold = nlpa.scores["cell_membrane"] < nlpa.thresholds["cell_membrane"]
    assert ("sorting rule" in summarize_prediction(nlpa)[0]) == is_below_threshold
    assert predictions["lpp"].locations == ("outer_membrane",)


def test_sublocation_is_as_expected(sequences_by_organism):
    expected = {
        "CALR": ["er_lumen"],
        "TOMM20": ["mitochondrial_outer_membrane"],
        "MDH2": ["mitochondrial_matrix"],
        "ALB": [],
    }
    sequences = {name: sequences_by_organism["animal"][name] for name in expected}
    result = polyloc.predict(sequences, "animal", threads=1)
    assert {item.id: [call.name for call in item.sublocations] for item in result} == expected


def test_pilin_signal_is_cut_before_hydrophobic_segment(predictions):
    assert (predictions["ppdD"].signal, predictions["ppdD"].cleavage_site) == ("pilin", 6)


def test_barrel_has_no_cytoplasmic_side(predictions):
    ompc = predictions["ompC"]
    assert ompc.annotation.topology[0].detail == "periplasm"
    assert b"Name=Cytoplasmic side" not in export_predictions("gff3", [ompc])
    titles = [row.title for row in build_sequence_track(ompc).rows]
    assert "Barrel strands, periplasm below" in titles


@pytest.mark.parametrize("start", "VL")
def test_alternative_start_gives_same_result_in_prokaryote(predictions, start):
    variant, original = predictions[f"{start}-phoA"], predictions["phoA"]
    assert (variant.scores, variant.annotation) == (original.scores, original.annotation)
    assert variant.protein.sequence[0] == start
    assert variant.note.startswith(f"the first {start} was read as a start codon")


def test_alternative_start_marks_eukaryote_as_fragment(predictions):
    assert "may be a fragment" in predictions["V-KAR2"].note
