"""The kinds of sequence feature, and the compartments that each implies."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from polyloc.proteins.compartments import (
    ENDOMEMBRANE_COMPARTMENTS,
    ENVELOPE_COMPARTMENTS,
)

HELIX_COUNT_MEASURE = "helices"


@dataclass(frozen=True)
class FeatureKind:
    label: str
    group: Literal["peptide", "membrane", "side", "motif"]
    sequence_ontology: str
    """The feature type in GFF3."""
    compartment: str | None = None
    """The most likely compartment of a protein with this peptide or motif."""
    abbreviation: str = ""
    """For a cleaved peptide: its measure name, and its value in the `signal` column."""


_LOCALIZATION_SIGNAL = "peptide_localization_signal"

FEATURE_KINDS = {
    "signal_peptide": FeatureKind(
        "Signal peptide", "peptide", "signal_peptide", "extracellular", "SP"
    ),
    "mitochondrial_transit_peptide": FeatureKind(
        "Mitochondrial transit peptide",
        "peptide",
        "mitochondrial_targeting_signal",
        "mitochondrion",
        "mTP",
    ),
    "chloroplast_transit_peptide": FeatureKind(
        "Chloroplast transit peptide", "peptide", "transit_peptide", "plastid", "cTP"
    ),
    "thylakoid_transit_peptide": FeatureKind(
        "Thylakoid transit peptide", "peptide", "transit_peptide", "plastid", "luTP"
    ),
    "tat_signal_peptide": FeatureKind(
        "Tat signal peptide", "peptide", "signal_peptide", "extracellular", "Tat"
    ),
    "lipoprotein_signal_peptide": FeatureKind(
        "Lipoprotein signal peptide",
        "peptide",
        "lipoprotein_signal_peptide",
        "cell_membrane",
        "lipo",
    ),
    "pilin_signal_peptide": FeatureKind(
        "Pilin signal peptide", "peptide", "signal_peptide", abbreviation="pilin"
    ),
    "helix": FeatureKind("Transmembrane helix", "membrane", "transmembrane_helix"),
    "strand": FeatureKind("Barrel strand", "membrane", "transmembrane_polypeptide_region"),
    "inside": FeatureKind("Cytoplasmic side", "side", "cytoplasmic_polypeptide_region"),
    "outside": FeatureKind("Non-cytoplasmic side", "side", "non_cytoplasmic_polypeptide_region"),
    "nuclear_import": FeatureKind(
        "Nuclear import signal", "motif", "nuclear_localization_signal", "nucleus"
    ),
    "nuclear_export": FeatureKind("Nuclear export signal", "motif", "nuclear_export_signal"),
    "pts1": FeatureKind("Peroxisomal signal PTS1", "motif", _LOCALIZATION_SIGNAL, "peroxisome"),
    "pts2": FeatureKind("Peroxisomal signal PTS2", "motif", _LOCALIZATION_SIGNAL, "peroxisome"),
    "er_retention": FeatureKind(
        "ER retention signal", "motif", "ER_retention_signal", "endoplasmic_reticulum"
    ),
    "gpi_anchor": FeatureKind("GPI anchor signal", "motif", "polypeptide_motif"),
    "lipid_anchor": FeatureKind("Lipid anchor", "motif", "polypeptide_motif", "cell_membrane"),
    "tyrosine_motif": FeatureKind(
        "Tyrosine sorting motif", "motif", _LOCALIZATION_SIGNAL, "lysosome_vacuole"
    ),
    "dileucine_motif": FeatureKind(
        "Dileucine sorting motif", "motif", _LOCALIZATION_SIGNAL, "lysosome_vacuole"
    ),
    "sortase_anchor": FeatureKind("Sortase anchor signal", "motif", "polypeptide_motif"),
    "inner_membrane_retention": FeatureKind(
        "Inner membrane retention signal", "motif", _LOCALIZATION_SIGNAL, "cell_membrane"
    ),
}

SIGNAL_PEPTIDE_KINDS = frozenset(
    name
    for name, kind in FEATURE_KINDS.items()
    if kind.sequence_ontology.endswith("signal_peptide")
)
"""The peptides that export a protein, as opposed to transit peptides."""

PEPTIDE_COMPARTMENTS = {
    kind.abbreviation: kind.compartment
    for kind in FEATURE_KINDS.values()
    if kind.group == "peptide" and kind.compartment
}
"""The implied compartment, by peptide abbreviation."""

MOTIF_COMPARTMENTS = {
    name: kind.compartment
    for name, kind in FEATURE_KINDS.items()
    if kind.group == "motif" and kind.compartment
}
"""The implied compartment, by motif kind."""


def sum_peptide_probabilities(measures: Mapping[str, float]) -> dict[str, float]:
    """Sum the peptide probabilities in `measures` by implied compartment, capped at 1."""
    scores: dict[str, float] = {}
    for name, probability in measures.items():
        if compartment := PEPTIDE_COMPARTMENTS.get(name):
            scores[compartment] = min(scores.get(compartment, 0.0) + probability, 1.0)
    return scores


@dataclass(frozen=True)
class FeatureRule:
    """A feature that signal and topology tools report, and the compartments that it allows."""

    kinds: frozenset[str]
    """The keys of `FEATURE_KINDS` that count as this feature."""
    measures: frozenset[str]
    """The measures that hold the feature's probability or count."""
    compatible: frozenset[str]
    """The compartments that a protein with the feature can be in."""


_EXPORTED_COMPARTMENTS = ENVELOPE_COMPARTMENTS | {"extracellular"}
_IMPORTING_ORGANELLES = frozenset({"mitochondrion", "plastid", "peroxisome"})

_SIGNAL_PEPTIDE_RULE = FeatureRule(
    kinds=frozenset({"signal_peptide", "tat_signal_peptide", "lipoprotein_signal_peptide"}),
    measures=frozenset({"SP", "Tat", "lipo"}),
    compatible=ENDOMEMBRANE_COMPARTMENTS | _EXPORTED_COMPARTMENTS,
)
_HELIX_RULE = FeatureRule(
    kinds=frozenset({"helix"}),
    measures=frozenset({HELIX_COUNT_MEASURE}),
    compatible=ENDOMEMBRANE_COMPARTMENTS | _IMPORTING_ORGANELLES,
)
_STRAND_RULE = FeatureRule(
    kinds=frozenset({"strand"}),
    measures=frozenset({"strands"}),
    compatible=frozenset({"outer_membrane", "mitochondrion", "plastid"}),
)


def _build_transit_peptide_rule(organelle: str) -> FeatureRule:
    kinds = [name for name, kind in FEATURE_KINDS.items() if kind.compartment == organelle]
    return FeatureRule(
        kinds=frozenset(kinds),
        measures=frozenset(FEATURE_KINDS[name].abbreviation for name in kinds),
        compatible=frozenset({organelle}),
    )


FEATURE_RULES = (
    _SIGNAL_PEPTIDE_RULE,
    _build_transit_peptide_rule("mitochondrion"),
    _build_transit_peptide_rule("plastid"),
    _HELIX_RULE,
    _STRAND_RULE,
)
"""A fitted merge stores its weights in this order."""

INDISTINGUISHABLE_COMPARTMENTS = {
    "extracellular": _SIGNAL_PEPTIDE_RULE.compatible,
    "cell_membrane": _SIGNAL_PEPTIDE_RULE.compatible | _HELIX_RULE.compatible,
}
"""By the compartment that a signal peptide or helix detector scores: those it may stand for."""
