"""Layout of the sequence track: one row per element and kind of feature."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from polyloc.annotation import MEMBRANE_ELEMENT, RULE_SOURCE
from polyloc.elements.features import FEATURE_KINDS
from polyloc.elements.opinion import Feature, Opinion
from polyloc.pipeline.annotations import get_features, is_supported_motif
from polyloc.prediction import Prediction
from polyloc.report.formatting import decapitalize_label, format_range

_MIN_MARK_WIDTH = 0.006
_MAX_TICK_COUNT = 6
_MAX_PROFILE_BAR_COUNT = 600
# Each digit of `evidence["importance"]` is the square root of a weight, so the maximum is 9 ** 2.
_PROFILE_HEIGHT = 81


@dataclass(frozen=True)
class TrackMark:
    """A rectangle on a row. `left` and `width` are fractions of the track's width."""

    left: float
    width: float
    style: str
    """A feature group, or one of the other styles in report/figures.html."""
    title: str
    opacity: float = 1


@dataclass(frozen=True)
class TrackRow:
    title: str
    element_name: str = ""
    marks: list[TrackMark] = field(default_factory=list)
    cleavage_offset: float | None = None
    """The cleavage site, as a fraction of the track's width."""
    profile_path: str = ""
    """An SVG path in a view box of `SequenceTrack.axis_length` by `_PROFILE_HEIGHT`."""


@dataclass(frozen=True)
class SequenceTrack:
    axis_length: int
    """The number of residues that the track's width represents."""
    sequence_width: float
    """The fraction of the track's width that this sequence occupies."""
    ticks: list[tuple[float, int]]
    """Each tick's fraction of the track's width, and its residue position."""
    rows: list[TrackRow]


def find_omitted_ranges(prediction: Prediction) -> list[list[int]]:
    """Return the 1-based, inclusive ranges of residues that the encoder omitted."""
    return next(filter(None, map(_get_omitted_ranges, prediction.opinions.values())), [])


def build_sequence_track(
    prediction: Prediction, axis_length: int = 0, changed_ranges: Sequence[tuple[int, int]] = ()
) -> SequenceTrack:
    """Lay out the features of `prediction`.

    To compare proteins, pass a common `axis_length` and the `changed_ranges` of each variant.
    """
    sequence_length = len(prediction.protein.sequence)
    axis_length = max(axis_length, sequence_length)
    rows = []
    if changed_ranges:
        marks = [
            build_mark(start, end, axis_length, "changed", "Differs")
            for start, end in changed_ranges
        ]
        rows.append(TrackRow("Differs from the first protein", marks=marks))
    rows += _build_feature_rows(prediction, axis_length)
    for element_name, opinion in prediction.opinions.items():
        if "importance" in opinion.evidence:
            rows.append(_build_importance_row(element_name, opinion, axis_length))
    ticks = compute_ticks(sequence_length, axis_length)
    return SequenceTrack(axis_length, sequence_length / axis_length, ticks, rows)


def _build_feature_rows(prediction: Prediction, axis_length: int) -> Iterator[TrackRow]:
    features_by_row: defaultdict[tuple[str, str], list[Feature]] = defaultdict(list)
    for element_name, feature in get_features(prediction):
        is_topology = FEATURE_KINDS[feature.kind].group in ("membrane", "side")
        features_by_row[element_name, "topology" if is_topology else feature.kind].append(feature)
    for (element_name, row_key), features in features_by_row.items():
        sides = prediction.annotation.sides if element_name == MEMBRANE_ELEMENT else None
        marks = [_build_feature_mark(feature, axis_length, sides) for feature in features]
        first_feature = features[0]
        kind = FEATURE_KINDS[first_feature.kind]
        if row_key == "topology":
            has_strands = any(feature.kind == "strand" for feature in features)
            subject = "Barrel strands" if has_strands else "Membrane topology"
            title = f"{subject}, {sides[0] if sides else 'cytoplasm'} below"
            yield TrackRow(title, element_name, marks)
        elif kind.group == "peptide":
            title = f"{kind.label}, cut after {first_feature.end:,}"
            yield TrackRow(title, element_name, marks, first_feature.end / axis_length)
        else:
            title = kind.label
            is_pattern_match = first_feature.precision is not None or element_name == RULE_SOURCE
            if is_pattern_match and not is_supported_motif(prediction, first_feature.kind):
                title = f"Possible {decapitalize_label(title)}"
            if len(features) == 1:
                title += f", {format_range(first_feature.start, first_feature.end)}"
            yield TrackRow(title, element_name, marks)


def _build_feature_mark(
    feature: Feature, axis_length: int, sides: tuple[str, str] | None
) -> TrackMark:
    kind = FEATURE_KINDS[feature.kind]
    has_own_style = kind.group == "side" or feature.kind == "strand"
    style, label = feature.kind if has_own_style else kind.group, kind.label
    if kind.group == "side" and sides:
        style = "inside" if feature.detail == sides[0] else "outside"
        label = feature.detail.capitalize()
    return build_mark(feature.start, feature.end, axis_length, style, label)


def build_mark(start: int, end: int, axis_length: int, style: str, label: str) -> TrackMark:
    """Return a mark over the 1-based, inclusive range from `start` to `end`."""
    width = max((end - start + 1) / axis_length, _MIN_MARK_WIDTH)
    left = min((start - 1) / axis_length, 1 - width)
    return TrackMark(left, width, style, f"{label}: {format_range(start, end)}")


def _build_importance_row(element_name: str, opinion: Opinion, axis_length: int) -> TrackRow:
    digits: str = opinion.evidence["importance"]
    title, marks = "Residue importance", []
    if omitted_ranges := _get_omitted_ranges(opinion):
        start, end = omitted_ranges[0]
        digits = digits[: start - 1] + "0" * (end - start + 1) + digits[start - 1 :]
        range_count = len(omitted_ranges)
        subject = f"{range_count} stretches" if range_count > 1 else format_range(start, end)
        title += f", {subject} not read"
        marks = [
            build_mark(start, end, axis_length, "omitted", "Not read by the language model")
            for start, end in omitted_ranges
        ]
    return TrackRow(title, element_name, marks, profile_path=_draw_profile(digits, axis_length))


def _draw_profile(digits: str, axis_length: int) -> str:
    """Return the SVG path of a step plot, in which each bar is the maximum of its residues."""
    residues_per_bar = math.ceil(axis_length / _MAX_PROFILE_BAR_COUNT)
    path, previous_digit = f"M0 {_PROFILE_HEIGHT}", "0"
    for start in range(0, len(digits), residues_per_bar):
        if (digit := max(digits[start : start + residues_per_bar])) != previous_digit:
            path += f"H{start}V{_PROFILE_HEIGHT - int(digit) ** 2}"
            previous_digit = digit
    return f"{path}H{len(digits)}V{_PROFILE_HEIGHT}z"


def _get_omitted_ranges(opinion: Opinion) -> list[list[int]]:
    """The first range is the one that `evidence["importance"]` has no digits for."""
    bounds = opinion.evidence.get("unread")
    return [bounds, *opinion.evidence.get("other_unread", ())] if bounds else []


def compute_ticks(sequence_length: int, axis_length: int) -> list[tuple[float, int]]:
    """Return ticks at round positions, omitting those that would overlap the terminal labels."""
    magnitude = 10 ** int(math.log10(max(axis_length / _MAX_TICK_COUNT, 1)))
    intervals = (multiple * magnitude for multiple in (1, 2, 5, 10))
    interval = next(value for value in intervals if axis_length / value <= _MAX_TICK_COUNT)
    return [
        ((position - 0.5) / axis_length, position)
        for position in range(interval, sequence_length, interval)
        if sequence_length - position > 0.15 * axis_length
    ]
