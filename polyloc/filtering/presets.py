"""The definitions of the secretome, the surfaceome and the membrane proteome.

Results of releases up to 0.2.0 list a lipoprotein as soluble, so its peptide identifies it.
"""

from collections.abc import Callable

from polyloc.annotation import MEMBRANE_ELEMENT, TARGETING_ELEMENT
from polyloc.errors import InputError
from polyloc.filtering.conditions import AllOf, AnyOf, Condition, Membership, OneOf
from polyloc.filtering.language import Preset
from polyloc.prediction import Provenance
from polyloc.proteins.organisms import PROKARYOTES

_IS_TRANSMEMBRANE = OneOf("membrane_type", ["transmembrane"])
_IS_GPI_ANCHORED = OneOf("membrane_type", ["GPI-anchored"])
_IS_LIPOPROTEIN = OneOf("signal", ["lipo"])
_REQUIRED_COMPARTMENTS = {"secretome": "extracellular", "surfaceome": "cell_membrane"}


def build_preset_condition(preset: Preset, provenance: Provenance) -> Condition:
    """Raises `InputError` if the model lacks an element or a compartment that `preset` needs."""
    if reason := find_unsupported_reason(preset, provenance):
        raise InputError(reason)
    match preset:
        case "secretome":
            return _combine_groups(_build_secretome_condition, provenance)
        case "surfaceome":
            return _combine_groups(_build_surfaceome_condition, provenance)
        case "membrane":
            is_lipid_anchored = OneOf("membrane_type", ["lipid-anchored"])
            return AnyOf([_IS_TRANSMEMBRANE, _IS_GPI_ANCHORED, is_lipid_anchored, _IS_LIPOPROTEIN])


def find_unsupported_reason(preset: Preset, provenance: Provenance) -> str | None:
    """Return why `preset` cannot apply to results of `provenance`, or None if it can."""
    element_names = {info.name for info in provenance.elements}
    for name in TARGETING_ELEMENT, MEMBRANE_ELEMENT:
        if name not in element_names:
            return f"The preset {preset} needs the element {name}, which this model lacks."
    compartment = _REQUIRED_COMPARTMENTS.get(preset)
    if compartment and compartment not in provenance.compartments:
        return f"The preset {preset} needs the compartment {compartment}, which this model lacks."
    return None


def _combine_groups(
    build_condition: Callable[[str], Condition], provenance: Provenance
) -> Condition:
    """Apply to each protein the condition of its own organism group."""
    if not provenance.groups:
        return build_condition(provenance.organism)
    return AnyOf(
        [AllOf([OneOf("organism", [name]), build_condition(name)]) for name in provenance.organisms]
    )


def _build_secretome_condition(organism: str) -> Condition:
    # Most secretion systems of prokaryotes need no signal peptide.
    signals = ["SP", "Tat", "none"] if organism in PROKARYOTES else ["SP"]
    return AllOf(
        [
            Membership("locations", "extracellular"),
            Membership("locations", "outer_membrane", is_present=False),
            OneOf("signal", signals),
            OneOf("membrane_type", ["soluble"]),
            Membership("motifs", "er_retention", is_present=False),
            Membership("motifs", "sortase_anchor", is_present=False),
        ]
    )


def _build_surfaceome_condition(organism: str) -> Condition:
    if organism == "gram-negative":
        # The cell membrane, the wall and most outer membrane lipoproteins face the periplasm.
        return AllOf([Membership("locations", "outer_membrane"), _IS_TRANSMEMBRANE])
    is_in_cell_membrane = Membership("locations", "cell_membrane")
    is_at_surface = AnyOf([is_in_cell_membrane, Membership("locations", "extracellular")])
    return AnyOf(
        [
            AllOf([is_in_cell_membrane, _IS_TRANSMEMBRANE]),
            AllOf([is_at_surface, AnyOf([_IS_GPI_ANCHORED, _IS_LIPOPROTEIN])]),
            Membership("locations", "cell_wall"),
            Membership("motifs", "sortase_anchor"),
        ]
    )
