"""A scan as heat map rows for the sequence track."""

from dataclasses import replace

from polyloc.analysis.variant_effects import Scan, VariantEffect
from polyloc.analysis.variants import DELETION, NAMED
from polyloc.report.formatting import format_compartment, format_score
from polyloc.report.sequence_track import TrackMark, TrackRow, build_mark

MIN_DISPLAYED_CHANGE = 0.1
# The scale is fixed, as in the downloaded plot, so that a scan without an effect looks empty.
_FULL_OPACITY_CHANGE = 0.5
_KIND_LABELS = {DELETION: "deletions", NAMED: "named variants"}


def list_displayed_compartments(scan: Scan) -> list[str]:
    """Return the called compartments, then the others that change by `MIN_DISPLAYED_CHANGE`."""
    changed_compartments = (
        name
        for name in scan.scores
        if any(abs(row.changes.get(name, 0)) >= MIN_DISPLAYED_CHANGE for row in scan.variants)
    )
    return list(dict.fromkeys((*scan.locations, *changed_compartments)))


def build_heat_map_rows(scan: Scan) -> list[TrackRow]:
    """Return a row for each displayed compartment and kind of variant."""
    return [
        TrackRow(
            f"{format_compartment(name)} {format_score(scan.scores[name])}",
            _KIND_LABELS.get(kind, f"replaced by {kind[-1]}"),
            [_build_cell(scan, row, name) for row in scan.variants if row.kind == kind],
        )
        for name in list_displayed_compartments(scan)
        for kind in dict.fromkeys(row.kind for row in scan.variants)
    ]


def _build_cell(scan: Scan, row: VariantEffect, compartment: str) -> TrackMark:
    mark = build_mark(row.start, row.end, len(scan.sequence), "omitted", "Not scored")
    if (change := row.changes.get(compartment)) is None:
        return mark
    return replace(
        mark,
        style="increase" if change > 0 else "decrease",
        title=f"{row.variant[:40]}: {change:+.2f}",
        opacity=min(abs(change) / _FULL_OPACITY_CHANGE, 1),
    )
