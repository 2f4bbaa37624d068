"""Other tools' layouts: read back by polyloc's parsers, and by their consumers' column rules."""

import re
from dataclasses import replace

import pytest

from polyloc.annotation import Annotation
from polyloc.elements.opinion import Feature, Opinion, failed
from polyloc.errors import InputError
from polyloc.proteins.compartments import PROKARYOTIC_COMPARTMENTS
from tests.support.browser_actions import parse_tsv
from tests.support.predictions import (
    export_predictions,
    make_prediction,
    make_provenance,
    make_signal_peptide,
    make_skipped_prediction,
)
from tests.support.tool_outputs import parse_tool_output

HELICES = [Feature("helix", 50, 70, detail="out-in"), Feature("helix", 80, 101, detail="in-out")]
STRANDS = [Feature("strand", 30, 40, detail="in-out"), Feature("strand", 50, 60, detail="out-in")]
PREDICTIONS = [
    make_prediction("secreted", 1, peptide=make_signal_peptide(20)),
    make_prediction(
        "receptor",
        2,
        locations=["cell_membrane", "golgi"],
        peptide=make_signal_peptide(25),
        membrane_features=HELICES,
        motifs=[Feature("er_retention", 98, 101)],
    ),
    make_prediction(
        "matrix",
        3,
        locations=["mitochondrion"],
        peptide=Feature("mitochondrial_transit_peptide", 1, 30, 0.8),
    ),
    replace(
        make_prediction(
            "rejected",
            4,
            locations=["lysosome_vacuole"],
            opinions={"targeting": Opinion(measures={"SP": 0.9, "mTP": 0.01})},
        ),
        reconciled=Annotation(membrane_type="soluble"),
    ),
    make_skipped_prediction("skipped", 5),
]
SCORED_IDS = ["secreted", "receptor", "matrix", "rejected"]
SIGNAL_SPANS = [[("signal_peptide", 1, 20)], [("signal_peptide", 1, 25)], [], []]
HELIX_SPANS = [[], [("helix", 50, 70), ("helix", 80, 101)], [], []]
COMBINED_SPANS = [a + b for a, b in zip(SIGNAL_SPANS, HELIX_SPANS, strict=True)]


def export_text(format_name, predictions=PREDICTIONS, organism="fungus"):
    return export_predictions(format_name, predictions, make_provenance(organism)).decode()


def read_spans(tool, text):
    records = parse_tool_output(tool, text)
    assert {record.opinion.state for record in records} == {"given"}
    return {
        record.id: [
            (feature.kind, feature.start, feature.end)
            for feature in record.opinion.features
            if feature.kind not in ("inside", "outside")
        ]
        for record in records
    }


def split_data_lines(text, separator="\t"):
    return [line.strip().split(separator) for line in text.splitlines() if line[0] not in "#!"]


@pytest.mark.parametrize("organism", ["fungus", "plant"])
@pytest.mark.parametrize(
    ("format_name", "tool", "expected_spans"),
    [
        ("signalp", "signalp", SIGNAL_SPANS),
        ("targetp", "targetp", [*SIGNAL_SPANS[:2], [("mitochondrial_transit_peptide", 1, 30)], []]),
        ("tmhmm", "tmhmm", HELIX_SPANS),
        ("phobius", "phobius", COMBINED_SPANS),
        ("3line", "deeptmhmm", COMBINED_SPANS),
    ],
)
def test_parser_reads_back_same_features(format_name, tool, expected_spans, organism):
    spans = read_spans(tool, export_text(format_name, organism=organism))
    assert spans == dict(zip(SCORED_IDS, expected_spans, strict=True))


def test_parser_reads_back_prokaryotic_peptides_and_barrel():
    kinds = "signal_peptide", "tat_signal_peptide", "lipoprotein_signal_peptide"
    predictions = [
        make_prediction(
            kind,
            peptide=Feature(kind, 1, 22, 0.7),
            membrane_features=STRANDS,
            compartments=PROKARYOTIC_COMPARTMENTS,
        )
        for kind in kinds
    ]
    text = export_text("signalp", predictions, "gram-negative")
    assert read_spans("signalp", text) == {kind: [(kind, 1, 22)] for kind in kinds}
    assert {len(row) for row in split_data_lines(text)} == {9}
    header, _, labels = export_text("3line", predictions[:1], "gram-negative").splitlines()
    assert header == ">signal_peptide | BETA"
    assert labels == "S" * 22 + "P" * 7 + "B" * 11 + "O" * 9 + "B" * 11 + "P" * 41


def test_parser_reads_back_same_deeploc_scores_and_calls():
    records = parse_tool_output("deeploc", export_text("deeploc"))
    assert [record.opinion.scores for record in records] == [p.scores for p in PREDICTIONS[:4]]
    assert records[1].opinion.evidence["call"] == "Cell membrane|Golgi apparatus"


def test_signalp_and_phobius_follow_funannotate_rules():
    """The rules of `parseSignalP` and `parsePhobiusSignalP` in funannotate/library.py."""
    text = export_text("signalp")
    assert text.startswith("# SignalP-5")
    assert "polyloc" in text.splitlines()[0]
    sites = {}
    for row in split_data_lines(text):
        if row[1] != "OTHER":
            protein_id, _, _, _, position = row[:5]
            words = position.split()
            sites[protein_id] = words[2].split("-")[0], words[3].replace(".", ""), float(words[-1])
    assert sites == {"secreted": ("20", "TVW-YA", 0.99), "receptor": ("25", "CDE-FG", 0.99)}

    lines = export_text("phobius").splitlines()
    rows = [line.split() for line in lines if not line.startswith(("ID", "SEQ"))]
    assert [int(row[1]) for row in rows] == [0, 2, 0, 0]
    assert [row[3].split("/")[0].split("c")[-1] for row in rows if row[2] == "Y"] == ["20", "25"]


def test_signalp_gff3_and_tmhmm_follow_trinotate_rules():
    """Trinotate_SIGNALP_loader.pl loads every row. Trinotate_TMHMM_loader.pl splits at spaces."""
    rows = split_data_lines(export_text("signalp-gff3"))
    assert [(row[0], *row[3:6], row[8]) for row in rows] == [
        ("secreted", "1", "20", "0.99", "."),
        ("receptor", "1", "25", "0.99", "."),
    ]
    row = split_data_lines(export_text("tmhmm"), None)[1]
    assert [row[index] for index in (0, 2, 4, 5)] == [
        "receptor",
        "ExpAA=43.00",
        "PredHel=2",
        "Topology=o50-70i80-101o",
    ]


@pytest.mark.parametrize(
    ("format_name", "organism", "probability_count", "expected_calls"),
    [
        ("signalp", "fungus", 2, ["SP(Sec/SPI)", "SP(Sec/SPI)", "OTHER", "OTHER"]),
        ("targetp", "fungus", 3, ["SP", "SP", "mTP", "noTP"]),
        ("targetp", "plant", 5, ["SP", "SP", "mTP", "OTHER"]),
    ],
)
def test_summaries_follow_predector_rules(format_name, organism, probability_count, expected_calls):
    """The rules of `SignalP5`, `TargetPNonPlant` and `TargetPPlant` in predector-utils."""
    text = export_text(format_name, organism=organism)
    column_names = re.search("^# ID\t.*", text, re.MULTILINE)[0].split("\t")[2:]
    rows = split_data_lines(text)
    assert [row[1] for row in rows] == expected_calls
    for _, call, *cells in rows:
        probabilities = list(map(float, cells[:probability_count]))
        assert sum(probabilities) == pytest.approx(1)
        assert column_names[probabilities.index(max(probabilities))] == call
        site_pattern = (
            "" if call in ("OTHER", "noTP") else r"CS pos: \d+-\d+\. [A-Z]+-[A-Z]+\. Pr: [\d.]+"
        )
        assert re.fullmatch(site_pattern, "\t".join(cells[probability_count:]))


def test_topologies_and_deeploc_follow_predector_rules():
    """The rules of `TMHMM`, `Phobius` and `DeepLoc2` in predector-utils."""
    for _, *cells in split_data_lines(export_text("tmhmm")):
        fields = dict(cell.split("=") for cell in cells)
        assert list(fields) == ["len", "ExpAA", "First60", "PredHel", "Topology"]
        assert float(fields["First60"]) == (11 if fields["PredHel"] == "2" else 0)
    header, *rows = split_data_lines(export_text("phobius"), None)
    assert header[0] == "SEQENCE"
    assert [(len(row), row[2]) for row in rows] == [(4, "Y"), (4, "Y"), (4, "0"), (4, "0")]
    header, *rows = split_data_lines(export_text("deeploc"), ",")
    assert ",".join(header) == (
        "Protein_ID,Localizations,Signals,Cytoplasm,Nucleus,Extracellular,Cell membrane,"
        "Mitochondrion,Plastid,Endoplasmic reticulum,Lysosome/Vacuole,Golgi apparatus,Peroxisome"
    )
    assert {len(row) for row in rows} == {13}
    assert rows[1][2] == "Signal peptide|Transmembrane domain"


@pytest.mark.parametrize("format_name", ["signalp", "targetp", "tmhmm", "phobius", "3line"])
def test_failed_element_is_not_written_as_negative(format_name):
    opinions = dict.fromkeys(["targeting", "membrane"], failed("timeout"))
    assert "p1" not in export_text(format_name, [make_prediction("p1", opinions=opinions)])


def test_id_with_hash_is_not_written_as_comment():
    assert split_data_lines(export_text("signalp", [make_prediction("#1")]))[0][0] == "'#1"


def test_unsupported_format_raises_before_output():
    with pytest.raises(InputError, match="is for eukaryotes"):
        export_text("deeploc", [], "archaea")
    with pytest.raises(InputError, match="needs the element membrane"):
        export_predictions("tmhmm", [], replace(make_provenance(), elements=()))


def test_gaf_has_row_per_confident_call():
    header = "sp|P11279|LAMP1_HUMAN Glycoprotein OS=Homo sapiens OX=9606 GN=LAMP1"
    predictions = [
        make_prediction(header.split()[0], header=header, locations=["lysosome_vacuole"]),
        make_prediction("weak", score=0.1),
        PREDICTIONS[1],
        PREDICTIONS[4],
    ]
    text = export_text("gaf", predictions, "animal")
    assert text.startswith("!gaf-version: 2.2\n!generated-by: polyloc\n")
    rows = [line.split("\t") for line in text.splitlines() if line[0] != "!"]
    assert [(*row[:3], row[4], row[12]) for row in rows] == [
        ("UniProtKB", "P11279", "LAMP1", "GO:0005764", "taxon:9606"),
        ("local", "receptor", "receptor", "GO:0005886", "taxon:33208"),
        ("local", "receptor", "receptor", "GO:0005794", "taxon:33208"),
    ]
    assert {(len(row), row[3], row[6], row[8]) for row in rows} == {(17, "located_in", "IEA", "C")}


@pytest.mark.parametrize("format_name", ["tsv", "json", "gff3", "fasta"])
def test_lysosome_term_depends_on_organism(format_name):
    animal_text = export_text(format_name, organism="animal")
    assert "GO:0005764" in animal_text
    assert "GO:0005773" not in animal_text
    assert "GO:0005764" not in export_text(format_name)


def test_gff3_uses_specific_sequence_ontology_terms():
    lipoprotein = make_prediction(peptide=Feature("lipoprotein_signal_peptide", 1, 20))
    types = {row[2] for row in split_data_lines(export_text("gff3", [*PREDICTIONS, lipoprotein]))}
    assert types >= {
        "mitochondrial_targeting_signal",
        "lipoprotein_signal_peptide",
        "ER_retention_signal",
    }


def test_table_appends_detail_columns():
    rows = parse_tsv(export_text("tsv"))
    assert list(rows[1].items())[-12:] == [
        ("header", "receptor"),
        ("signal_probability", "0.99"),
        ("topology", "o50-70i80-101o"),
        ("motif_positions", "er_retention:98-101"),
        ("weak", "false"),
        ("membrane_subtype", ""),
        ("omega_site", ""),
        ("sublocations", ""),
        ("sublocation_go", ""),
        ("sublocation_precisions", ""),
        ("alternative_organism", ""),
        ("alternative_locations", ""),
    ]
    assert rows[4]["weak"] == ""
