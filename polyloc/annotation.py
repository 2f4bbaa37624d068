"""A protein's peptide, topology, anchors and motifs as one record. Field names are stored keys."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from polyloc.elements.features import FEATURE_KINDS
from polyloc.elements.opinion import Feature, Opinion

TARGETING_ELEMENT = "targeting"
MEMBRANE_ELEMENT = "membrane"
MOTIFS_ELEMENT = "motifs"
RULE_SOURCE = "annotation"
"""The element name of a motif that the annotation step found itself."""

MembraneType = Literal["soluble", "peripheral", "lipid-anchored", "GPI-anchored", "transmembrane"]
MembraneSubtype = Literal[
    "type I",
    "type II",
    "type III",
    "tail-anchored",
    "single-pass",
    "multi-pass",
    "beta-barrel",
    "myristoylated",
    "prenylated",
    "palmitoylated",
    "lipoprotein",
]


@dataclass(frozen=True, slots=True)
class Annotation:
    """What the annotation step retains of the elements' features, and what it adds."""

    peptide: Feature | None = None
    """The cleaved signal or transit peptide."""
    topology: tuple[Feature, ...] = ()
    """Alternating sides and membrane segments, in sequence order. Empty without a segment."""
    motifs: tuple[tuple[str, Feature], ...] = ()
    """(element name, feature) pairs for the anchors and sorting motifs, in sequence order."""
    membrane_type: MembraneType | None = None
    """None if `membrane` gave no opinion."""
    membrane_subtype: MembraneSubtype | None = None
    sides: tuple[str, str] | None = None
    """The names of the spaces on the inner and outer side of the membrane of `topology`."""
    omega_site: int | None = None
    """The 1-based position of the residue that carries the GPI anchor."""

    @property
    def features(self) -> list[tuple[str, Feature]]:
        """(element name, feature) pairs for the peptide, the topology and the motifs."""
        peptides = [(TARGETING_ELEMENT, self.peptide)] if self.peptide else []
        return [*peptides, *((MEMBRANE_ELEMENT, item) for item in self.topology), *self.motifs]


def collect_reported_features(opinions: Mapping[str, Opinion]) -> Annotation:
    """Return the features as the elements reported them, which may contradict each other."""

    def select_features(element_name: str, *groups: str) -> tuple[Feature, ...]:
        features = opinions[element_name].features if element_name in opinions else ()
        return tuple(item for item in features if FEATURE_KINDS[item.kind].group in groups)

    membrane = opinions.get(MEMBRANE_ELEMENT)
    return Annotation(
        peptide=next(iter(select_features(TARGETING_ELEMENT, "peptide")), None),
        topology=select_features(MEMBRANE_ELEMENT, "membrane", "side"),
        motifs=tuple((name, item) for name in opinions for item in select_features(name, "motif")),
        membrane_type=membrane.evidence.get("type") if membrane else None,
    )
