"""Parts of the eukaryotic compartments, with their Gene Ontology identifiers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sublocation:
    compartment: str
    label: str
    go: str
    is_aqueous: bool = False
    """Whether it is a space between membranes, which excludes a transmembrane protein."""


SUBLOCATIONS = {
    "mitochondrial_inner_membrane": Sublocation("mitochondrion", "Inner membrane", "GO:0005743"),
    "mitochondrial_outer_membrane": Sublocation("mitochondrion", "Outer membrane", "GO:0005741"),
    "mitochondrial_matrix": Sublocation("mitochondrion", "Matrix", "GO:0005759", is_aqueous=True),
    "mitochondrial_intermembrane_space": Sublocation(
        "mitochondrion", "Intermembrane space", "GO:0005758", is_aqueous=True
    ),
    "thylakoid_membrane": Sublocation("plastid", "Thylakoid membrane", "GO:0009535"),
    "chloroplast_envelope": Sublocation("plastid", "Envelope", "GO:0009941"),
    "chloroplast_stroma": Sublocation("plastid", "Stroma", "GO:0009570", is_aqueous=True),
    "thylakoid_lumen": Sublocation("plastid", "Thylakoid lumen", "GO:0009543", is_aqueous=True),
    "er_membrane": Sublocation("endoplasmic_reticulum", "Membrane", "GO:0005789"),
    "er_lumen": Sublocation("endoplasmic_reticulum", "Lumen", "GO:0005788", is_aqueous=True),
    "nucleolus": Sublocation("nucleus", "Nucleolus", "GO:0005730"),
    "nuclear_envelope": Sublocation("nucleus", "Envelope", "GO:0005635"),
    "nuclear_speckle": Sublocation("nucleus", "Speckle", "GO:0016607"),
    "chromosome": Sublocation("nucleus", "Chromosome", "GO:0005694"),
    "cytoskeleton": Sublocation("cytoplasm", "Cytoskeleton", "GO:0005856"),
    "cytoplasmic_vesicle": Sublocation("cytoplasm", "Vesicle", "GO:0031410"),
}
PARTITIONED_COMPARTMENTS = frozenset({"mitochondrion", "plastid", "endoplasmic_reticulum"})
"""The compartments in which every protein has one of the sub-locations."""
