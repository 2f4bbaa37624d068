"""The results CSV of DeepLoc 2.0. It has no comment lines, and omits records without scores."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from polyloc.elements.parsers.label_mapping import TOOL_LABELS
from polyloc.export.buffering import encode_blocks
from polyloc.export.delimited import format_csv_rows
from polyloc.export.table import Cell
from polyloc.prediction import Prediction, Provenance
from polyloc.proteins.organisms import EUKARYOTES

_COMPARTMENT_LABELS = {name: labels[0] for name, labels in TOOL_LABELS["deeploc"].items()}
_SIGNAL_LABELS = {
    "signal_peptide": "Signal peptide",
    "helix": "Transmembrane domain",
    "mitochondrial_transit_peptide": "Mitochondrial transit peptide",
    "chloroplast_transit_peptide": "Chloroplast transit peptide",
    "thylakoid_transit_peptide": "Thylakoid luminal transit peptide",
    "nuclear_import": "Nuclear localization signal",
    "nuclear_export": "Nuclear export signal",
    "pts1": "Peroxisomal targeting signal",
    "pts2": "Peroxisomal targeting signal",
}


def write_deeploc(
    provenance: Provenance, predictions: Iterable[Prediction], warnings: Sequence[str]
) -> Iterator[bytes]:
    """Yield the CSV. A compartment that DeepLoc lacks keeps polyloc's name."""
    compartments = next(
        (group.compartments for group in provenance.groups if group.organism in EUKARYOTES),
        provenance.compartments,
    )
    header: list[Cell] = ["Protein_ID", "Localizations", "Signals", *map(_get_label, compartments)]
    rows = (_build_row(item, compartments) for item in predictions if item.locations)
    return encode_blocks(format_csv_rows([row]) for row in chain([header], rows))


def _get_label(compartment: str) -> str:
    return _COMPARTMENT_LABELS.get(compartment, compartment)


def _build_row(prediction: Prediction, compartments: Sequence[str]) -> list[Cell]:
    kinds = {feature.kind for _, feature in prediction.annotation.features}
    signals = dict.fromkeys(label for kind, label in _SIGNAL_LABELS.items() if kind in kinds)
    return [
        prediction.id,
        "|".join(map(_get_label, prediction.locations)),
        "|".join(signals),
        *map(prediction.scores.get, compartments),
    ]
