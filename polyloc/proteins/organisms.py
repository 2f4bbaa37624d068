"""Organism groups, their domains and the compartments absent from each group."""

from dataclasses import dataclass

from polyloc.proteins.compartments import EUKARYOTIC_COMPARTMENTS, PROKARYOTIC_COMPARTMENTS

AUTO = "auto"
MIXED = "mixed"
"""The organism of a result whose proteins are in several groups. It cannot be requested."""


@dataclass(frozen=True)
class Organism:
    name: str
    label: str
    domain: str
    absent_compartments: frozenset[str] = frozenset()


_PLASTID = frozenset({"plastid"})
_DIDERM_ONLY = frozenset({"periplasm", "outer_membrane"})

ORGANISMS = {
    organism.name: organism
    for organism in (
        Organism("eukaryote", "Any eukaryote", "eukaryote"),
        Organism("animal", "Animal", "eukaryote", _PLASTID),
        Organism("plant", "Plant", "eukaryote"),
        Organism("fungus", "Fungus", "eukaryote", _PLASTID),
        Organism("gram-negative", "Gram-negative bacterium", "prokaryote"),
        Organism("gram-positive", "Gram-positive bacterium", "prokaryote", _DIDERM_ONLY),
        Organism("archaea", "Archaeon", "prokaryote", _DIDERM_ONLY),
    )
}
EUKARYOTES = tuple(name for name, group in ORGANISMS.items() if group.domain == "eukaryote")
PROKARYOTES = tuple(name for name, group in ORGANISMS.items() if group.domain == "prokaryote")
DOMAIN_COMPARTMENTS = {"eukaryote": EUKARYOTIC_COMPARTMENTS, "prokaryote": PROKARYOTIC_COMPARTMENTS}
