"""The change in each compartment's score from a wild type to its variants."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from polyloc.analysis.output import Analysis
from polyloc.analysis.scan_accuracy import ScanAccuracy, describe_scan_accuracy, find_scan_accuracy
from polyloc.analysis.variants import DELETION, NAMED, SUBSTITUTION, parse_variant
from polyloc.core.cancellation import raise_if_cancelled
from polyloc.core.text import format_count
from polyloc.errors import InputError
from polyloc.export.table import Cell
from polyloc.prediction import Prediction, Provenance
from polyloc.proteins.protein import Protein
from polyloc.report.formatting import get_organism_compartments
from polyloc.report.jinja import render_macro

NOT_A_SCAN_MESSAGE = "This job is not a scan. Submit one with POST /api/v1/scans."

_VARIANT_HEADER = re.compile(rf"\S+ ({NAMED}|{DELETION}|{SUBSTITUTION}-[A-Z])(?: type:\w+)?")


@dataclass(frozen=True)
class VariantEffect:
    """The numbers are empty or None if the variant is unscored, as a very short one is."""

    variant: str
    kind: str
    start: int
    end: int
    locations: tuple[str, ...]
    signal: str | None
    effect: float | None
    """The largest absolute value in `changes`."""
    changes: dict[str, float]
    """By compartment: the variant's score minus the wild type's."""
    note: str


@dataclass(frozen=True, repr=False)
class Scan(Analysis):
    """The wild type's call and scores, and each variant's effect on them."""

    provenance: Provenance
    id: str
    sequence: str
    locations: tuple[str, ...]
    scores: dict[str, float]
    accuracy: ScanAccuracy | None
    accuracy_note: str
    variants: tuple[VariantEffect, ...]
    warnings: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<Scan {self.id[:60]}: {format_count(len(self.variants), 'variant')}>"

    def list_largest_effects(self, count: int) -> list[VariantEffect]:
        return sorted(self.variants, key=lambda row: row.effect or 0, reverse=True)[:count]

    def build_table(self) -> tuple[Sequence[str], Sequence[Sequence[Cell]]]:
        column_names = [
            *("variant", "kind", "start", "end", "locations", "wild_type_locations", "signal"),
            "effect",
            *(f"{name}_change" for name in self.scores),
            *("note", "benchmark_auroc"),
        ]
        rows: list[list[Cell]] = [
            [
                *(row.variant, row.kind, row.start, row.end),
                *("|".join(row.locations), "|".join(self.locations), row.signal, row.effect),
                *map(row.changes.get, self.scores),
                *(row.note, self.accuracy.auroc if self.accuracy else None),
            ]
            for row in self.variants
        ]
        return column_names, rows

    def to_svg(self) -> str:
        return render_macro("report/scan_plot.html", "render_scan", self)


def is_scan_variant(protein: Protein) -> bool:
    """Return whether `protein` has the header that `format_scan_fasta` gives a variant."""
    return bool(_VARIANT_HEADER.fullmatch(protein.header))


def build_scan(
    provenance: Provenance, predictions: Iterable[Prediction], warnings: Sequence[str] = ()
) -> Scan:
    """Reduce the predictions of a file that `format_scan_fasta` wrote."""
    remaining_predictions = iter(predictions)
    wild_type = next(remaining_predictions)
    if not wild_type.scores:
        raise InputError(f"The wild type has no scores ({wild_type.note}).")
    scores = {name: wild_type.scores[name] for name in get_organism_compartments(provenance)}
    sequence = wild_type.protein.sequence
    effects = tuple(
        _compute_effect(prediction, sequence, scores) for prediction in remaining_predictions
    )
    if not effects:
        raise InputError(NOT_A_SCAN_MESSAGE)
    accuracy = find_scan_accuracy(provenance)
    return Scan(
        provenance,
        wild_type.id,
        sequence,
        wild_type.locations,
        scores,
        accuracy,
        describe_scan_accuracy(accuracy),
        effects,
        tuple(warnings),
    )


def _compute_effect(
    prediction: Prediction, wild_type_sequence: str, wild_type_scores: dict[str, float]
) -> VariantEffect:
    raise_if_cancelled()
    if not (header := _VARIANT_HEADER.fullmatch(prediction.protein.header)):
        raise InputError(NOT_A_SCAN_MESSAGE)
    variant = parse_variant(prediction.id, wild_type_sequence, header[1])
    # Adding 0.0 turns -0.0 into 0.0.
    changes = {
        name: round(prediction.scores[name] - score, 4) + 0.0
        for name, score in wild_type_scores.items()
        if prediction.scores
    }
    return VariantEffect(
        variant.name,
        variant.kind,
        variant.start,
        variant.end,
        prediction.locations,
        prediction.signal,
        max(map(abs, changes.values()), default=None),
        changes,
        prediction.note,
    )
