"""Display formats for labels, scores, p-values, residue ranges and colours."""

from collections.abc import Iterable

from polyloc.core.text import join_words
from polyloc.prediction import OrganismGroup, Prediction, Provenance
from polyloc.proteins.compartments import get_compartment
from polyloc.proteins.organisms import MIXED, ORGANISMS
from polyloc.proteins.protein import Protein

_IRREGULAR_LOCATION_PHRASES = {
    "extracellular": "outside the cell",
    "lysosome_vacuole": "in the lysosome or vacuole",
    "golgi": "in the Golgi apparatus",
}
# Scores use one hue, from white to this colour, so that colour-blind readers can order them.
_MAX_SCORE_RGB = (11, 79, 138)
_MAX_COLOUR_LEVEL = 10
_DRAWN_NOTE_PREFIXES = ("weak call", "the organism is in doubt")


def format_compartment(compartment: str) -> str:
    return get_compartment(compartment).label


def format_compartments(compartments: Iterable[str]) -> str:
    """Join the labels of `compartments`, as in "Nucleus + Cytoplasm"."""
    return " + ".join(map(format_compartment, compartments))


def format_location_phrase(compartment: str) -> str:
    """Return the phrase that completes "The protein is ...", such as "in the nucleus"."""
    if compartment in _IRREGULAR_LOCATION_PHRASES:
        return _IRREGULAR_LOCATION_PHRASES[compartment]
    if get_compartment(compartment).go:
        return f"in the {format_compartment(compartment).lower()}"
    return f"in {compartment}"


def format_location_phrases(compartments: Iterable[str]) -> str:
    return join_words(map(format_location_phrase, compartments))


def format_organism(organism: str) -> str:
    if organism == MIXED:
        return "Mixed sample"
    return ORGANISMS[organism].label if organism in ORGANISMS else "Automatic"


def get_organism_compartments(provenance: Provenance) -> list[str]:
    """Return the model's compartments, without those that every organism of the result lacks."""
    parts: Iterable[OrganismGroup | Provenance] = provenance.groups or [provenance]
    present_names = {
        name
        for part in parts
        for name in {*part.compartments} - ORGANISMS[part.organism].absent_compartments
    }
    return [name for name in provenance.compartments if name in present_names]


def format_score(score: float) -> str:
    """Truncate to two decimals, so that a score below its threshold never looks equal to it."""
    return f"{int(score * 100 + 1e-9) / 100:.2f}"


def format_p_value(p_value: float) -> str:
    if p_value >= 0.1:
        return f"{p_value:.2f}"
    return f"{p_value:.2g}" if p_value >= 1e-4 else "<0.0001"


def format_percent(fraction: float) -> str:
    """Format a whole percentage. Only exactly 0 and 1 give "0%" and "100%"."""
    if 0 < fraction < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= fraction < 1 else f"{fraction:.0%}"


def format_integer(value: int) -> str:
    return f"{value:,}"


def format_range(start: int, end: int) -> str:
    """Format an inclusive range, or a single number if `start` equals `end`."""
    return f"{start:,}" if start == end else f"{start:,}\N{EN DASH}{end:,}"


def decapitalize_label(label: str) -> str:
    """Lower the first letter, unless `label` starts with an abbreviation or a proper name."""
    keeps_capital = label[:2].isupper() or label.startswith(("Tat ", "Golgi"))
    return label if keeps_capital else label[:1].lower() + label[1:]


def get_description(protein: Protein) -> str:
    """Return the part of the FASTA header that follows the id."""
    return protein.header.removeprefix(protein.id).strip()


def get_record_notes(prediction: Prediction) -> str:
    """Return `prediction.note` without the weak and the alternative call, which are drawn."""
    notes = prediction.note.split("; ")
    return "; ".join(note for note in notes if not note.startswith(_DRAWN_NOTE_PREFIXES))


def get_colour_level(score: float) -> int:
    """Return N of the CSS class `level-N`, from 0 to 10."""
    return round(score * _MAX_COLOUR_LEVEL)


def get_score_colour(score: float) -> str:
    """Return the `#rrggbb` fill for a downloaded SVG. In a page, the stylesheet overrides it."""
    intensity = get_colour_level(score) / _MAX_COLOUR_LEVEL
    channels = (round(255 + (channel - 255) * intensity) for channel in _MAX_SCORE_RGB)
    return "#" + "".join(f"{channel:02x}" for channel in channels)
