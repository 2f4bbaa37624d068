"""Display labels for the filters of a `ResultQuery`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from polyloc.core.text import format_count, join_words
from polyloc.elements.features import FEATURE_KINDS
from polyloc.filtering.language import Preset
from polyloc.jobs.results.query import ResultQuery
from polyloc.report.formatting import (
    decapitalize_label,
    format_compartment,
    format_compartments,
    format_organism,
)

SIGNAL_LABELS = {
    **{kind.abbreviation: kind.label for kind in FEATURE_KINDS.values() if kind.abbreviation},
    "none": "No signal or transit peptide",
}
MOTIF_LABELS = {name: kind.label for name, kind in FEATURE_KINDS.items() if kind.group == "motif"}

PRESET_LABELS: dict[Preset, str] = {
    "secretome": "Secretome",
    "surfaceome": "Surfaceome",
    "membrane": "Membrane proteins",
}

_THRESHOLD_LABELS = {"min_score": "score at least", "max_p": "p at most", "max_q": "q at most"}


def _format_motifs(kinds: list[str], conjunction: str) -> str:
    labels = (decapitalize_label(MOTIF_LABELS.get(kind, kind)) for kind in kinds)
    return join_words(labels, conjunction)


# By query field: a function from the field's value to its label.
_LABEL_FORMATTERS: dict[str, Callable[[Any], str]] = {
    "preset": lambda name: PRESET_LABELS[name],
    "search": lambda text: f"Id or description holds “{text[:60]}”",
    "location": lambda names: f"Called {join_words(map(format_compartment, names), 'or')}",
    "call": lambda names: f"Called {format_compartments(names)} only",
    "dual": lambda value: "Called in several places" if value else "Called in one place at most",
    "signal": lambda kinds: join_words((SIGNAL_LABELS.get(kind, kind) for kind in kinds), "or"),
    "motif": lambda kinds: f"With {_format_motifs(kinds, 'and')}",
    "without_motif": lambda kinds: f"No {_format_motifs(kinds, 'or')}",
    "membrane_type": lambda types: f"Type {join_words(types, 'or')}",
    "min_helices": lambda count: f"At least {format_count(count, 'helix', 'helices')}",
    "max_helices": lambda count: (
        f"At most {format_count(count, 'helix', 'helices')}" if count else "No membrane helix"
    ),
    "min_length": lambda length: f"At least {format_count(length, 'residue')}",
    "max_length": lambda length: f"At most {format_count(length, 'residue')}",
    "disagreement": lambda value: "Elements disagree" if value else "No element disagrees",
    "weak": lambda value: "Weak calls" if value else "No weak calls",
    "scored": lambda value: "With a result" if value else "Without a result",
    "organism": lambda names: join_words(map(format_organism, names), "or"),
    "record": lambda record_numbers: format_count(len(record_numbers), "chosen record"),
    "id": lambda ids: format_count(len(ids), "chosen id"),
}


@dataclass(frozen=True)
class ActiveFilter:
    label: str
    query_fields: dict[str, Any]


def iter_active_filters(query: ResultQuery) -> Iterator[ActiveFilter]:
    """Yield each filter that `query` sets. A compartment and its thresholds are one filter."""
    values = query.model_dump(exclude_defaults=True)
    for name, format_label in _LABEL_FORMATTERS.items():
        if name in values:
            yield ActiveFilter(format_label(values[name]), {name: values[name]})
    if query.compartment:
        thresholds = {name: values[name] for name in _THRESHOLD_LABELS if name in values}
        conditions = join_words(
            f"{_THRESHOLD_LABELS[name]} {value:g}" for name, value in thresholds.items()
        )
        yield ActiveFilter(
            f"{format_compartment(query.compartment)}: {conditions or 'its p and q shown'}",
            {"compartment": query.compartment, **thresholds},
        )
