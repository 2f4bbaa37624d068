"""Factories of synthetic predictions, for testing formats and reports without a model."""

from polyloc.elements.opinion import Feature, Opinion
from polyloc.elements.protocol import ElementInfo
from polyloc.export import FORMATS
from polyloc.prediction import Prediction, Provenance, SublocationCall
from polyloc.proteins.compartments import EUKARYOTIC_COMPARTMENTS
from polyloc.proteins.organisms import DOMAIN_COMPARTMENTS, ORGANISMS
from polyloc.proteins.protein import Protein
from polyloc.proteins.sublocations import SUBLOCATIONS

SEQUENCE = "M" + "ACDEFGHIKLMNPQRSTVWY" * 5
# Ids that a spreadsheet, browser or parser could interpret as something other than text.
SPECIAL_IDS = [
    "=1+1",
    "<b>x</b>",
    "+2",
    "-3",
    "@SUM(1)",
    "007",
    "1e5",
    "<r>&</r>",
    'a"b;c,%',
    "β-gal",
]
ELEMENT_NAMES = ("language-model", "homology", "targeting", "membrane", "motifs")


def make_provenance(organism="fungus", external_elements=()):
    compartments = DOMAIN_COMPARTMENTS[ORGANISMS[organism].domain]
    builtin_elements = [
        ElementInfo(name, "1", f"About {name}.", (organism,), compartments, 0.1)
        for name in ELEMENT_NAMES
    ]
    return Provenance(
        polyloc_version="1.2.3",
        model_name="sample",
        model_id="abc123",
        encoder="some/encoder@rev",
        organism=organism,
        organism_inferred=False,
        mode="default",
        method="stack",
        null="held-out",
        compartments=compartments,
        elements=(*builtin_elements, *external_elements),
    )


def make_prediction(
    protein_id="p1",
    record=1,
    *,
    locations=("extracellular",),
    score=0.9,
    sequence=SEQUENCE,
    header=None,
    peptide=None,
    membrane_features=(),
    motifs=(),
    opinions=None,
    sublocations=(),
    compartments=EUKARYOTIC_COMPARTMENTS,
):
    """Return a prediction that calls `locations`. `opinions` adds to or overrides the defaults."""

    def assign_values(called_value, uncalled_value):
        return {
            name: called_value if name in locations else uncalled_value for name in compartments
        }

    scores = assign_values(score, 0.01)
    kinds = {feature.kind for feature in membrane_features}
    membrane_type = (
        "GPI-anchored" if "gpi_anchor" in kinds else "transmembrane" if kinds else "soluble"
    )
    default_opinions = {
        "language-model": Opinion(scores=scores, evidence={"importance": "5" * len(sequence)}),
        "homology": Opinion("abstained", reason="no homologue"),
        "targeting": Opinion(features=(peptide,) if peptide else ()),
        "membrane": Opinion(features=tuple(membrane_features), evidence={"type": membrane_type}),
        "motifs": Opinion(features=tuple(motifs)),
    }
    return Prediction(
        Protein(record, protein_id, protein_id if header is None else header, sequence),
        tuple(locations),
        scores=scores,
        thresholds=dict.fromkeys(compartments, 0.4),
        p_values=assign_values(0.00004, 0.5),
        q_values=assign_values(0.002, 0.75),
        precisions=assign_values(0.87, 0.0),
        opinions=default_opinions | (opinions or {}),
        sublocations=tuple(sublocations),
    )


def make_sublocation(name, score=0.8, precision=0.75):
    entry = SUBLOCATIONS[name]
    return SublocationCall(name, entry.label, entry.compartment, entry.go, score, precision)


def make_signal_peptide(end=20):
    return Feature("signal_peptide", 1, end, probability=0.99)


def make_skipped_prediction(protein_id, record):
    note = "skipped: too short"
    return Prediction(Protein(record, protein_id, protein_id, "", note), note=note)


def make_special_id_predictions():
    return [
        make_prediction(protein_id, record)
        for record, protein_id in enumerate(SPECIAL_IDS, start=1)
    ]


def export_predictions(format_name, predictions, provenance=None, warnings=()):
    """Return the complete file, passing `predictions` as a single-use iterator."""
    provenance = provenance or make_provenance()
    return b"".join(FORMATS[format_name].write(provenance, iter(predictions), warnings))
