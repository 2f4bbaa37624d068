"""Loads other tools' predictions for labelled proteins that those tools were not trained on."""

from collections.abc import Sequence
from pathlib import Path

from polyloc.elements.opinion import Opinion
from polyloc.elements.parsers.deeploc import THRESHOLDS
from polyloc.evaluation.data_files import DEEPLOC_COLUMNS, read_csv_rows
from polyloc.training.data.prokaryotic import COMPARTMENT_BY_LABEL
from polyloc.training.data.records import LabeledProtein, TopologyExample

type OpinionsBySequence = dict[str, Opinion]


def load_deeploc_opinions(
    data_directory: Path, swissprot: Sequence[LabeledProtein]
) -> OpinionsBySequence:
    """Load the out-of-fold scores of a third party's retraining of DeepLoc 2.0."""
    sequence_by_accession = {protein.accession: protein.sequence for protein in swissprot}
    return {
        sequence_by_accession[row["ACC"]]: Opinion(
            scores={name: float(row[column]) for column, name in DEEPLOC_COLUMNS.items()},
            evidence={"thresholds": THRESHOLDS},
        )
        for row in read_csv_rows(data_directory / "eukaryotes/swissprot_deeploc2_prott5.csv.gz")
    }


def load_deeplocpro_opinions(data_directory: Path) -> OpinionsBySequence:
    """Load DeepLocPro's cross-validated calls for its benchmark."""
    return {
        row["sequence"]: Opinion(
            scores={COMPARTMENT_BY_LABEL[row["deeplocpro_prediction"].lower()]: 1.0}
        )
        for row in read_csv_rows(data_directory / "prokaryotes/deeplocpro_benchmark.csv.gz")
    }


def extract_tmbed_opinions(examples: Sequence[TopologyExample]) -> OpinionsBySequence:
    """Return whether TMbed's held-out prediction has a signal peptide, a helix and a strand."""
    return {
        example.sequence: Opinion(
            measures={
                name: float(label in example.tmbed_prediction)
                for name, label in (("SP", "S"), ("helices", "M"), ("strands", "B"))
            }
        )
        for example in examples
        if example.tmbed_prediction
    }
