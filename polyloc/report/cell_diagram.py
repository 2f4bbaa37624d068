"""Layout of the cell figure, whose compartments are shaded by score."""

import textwrap
from dataclasses import dataclass, replace

from polyloc.prediction import Prediction
from polyloc.report.cell_shapes import SHAPES_BY_ORGANISM, SUBLOCATION_HIGHLIGHTS, Highlight, Shape
from polyloc.report.formatting import format_compartment, format_score

_CENTRE_X = 300
_MAX_Y = 396
_LINE_HEIGHT = 17
_MAX_LINE_LENGTH = 12


@dataclass(frozen=True)
class CompartmentLabel:
    lines: list[str]
    """The wrapped compartment label, followed by the score."""
    sublocation_lines: list[str]
    is_left: bool
    y: int
    anchor: tuple[int, int]
    is_called: bool

    @property
    def height(self) -> int:
        return _LINE_HEIGHT * (len(self.lines) + len(self.sublocation_lines))


@dataclass(frozen=True)
class ScoredShape:
    shape: Shape
    score: float | None
    """None for a compartment that the model does not predict."""
    highlights: list[Highlight]


@dataclass(frozen=True)
class CellDiagram:
    scored_shapes: list[ScoredShape]
    labels: list[CompartmentLabel]


def build_cell_diagram(organism: str, prediction: Prediction) -> CellDiagram | None:
    """Lay out the cell of `organism`. Return None if no scored compartment has a shape."""
    shapes = SHAPES_BY_ORGANISM.get(organism, [])
    labels = [
        _build_label(prediction, shape.compartment, shape.label_anchor)
        for shape in shapes
        if shape.label_anchor and shape.compartment in prediction.scores
    ]
    if not labels:
        return None
    scored_shapes = [
        ScoredShape(
            shape,
            prediction.scores.get(shape.compartment),
            [
                SUBLOCATION_HIGHLIGHTS[call.name]
                for call in prediction.sublocations
                if shape.label_anchor and call.compartment == shape.compartment
            ],
        )
        for shape in shapes
    ]
    left_labels = _separate_labels([label for label in labels if label.is_left])
    right_labels = _separate_labels([label for label in labels if not label.is_left])
    return CellDiagram(scored_shapes, left_labels + right_labels)


def _build_label(
    prediction: Prediction, compartment: str, anchor: tuple[int, int]
) -> CompartmentLabel:
    sublocation_text = ", ".join(
        call.label for call in prediction.sublocations if call.compartment == compartment
    )
    name_lines, sublocation_lines = (
        textwrap.wrap(text, _MAX_LINE_LENGTH, break_long_words=False)
        for text in (format_compartment(compartment), sublocation_text)
    )
    lines = [*name_lines, format_score(prediction.scores[compartment])]
    x, y = anchor
    is_called = compartment in prediction.locations
    return CompartmentLabel(lines, sublocation_lines, x < _CENTRE_X, y, anchor, is_called)


def _separate_labels(labels: list[CompartmentLabel]) -> list[CompartmentLabel]:
    """Sort one side's labels from the top, and move them so that none overlaps or overflows."""
    labels, min_y = sorted(labels, key=lambda label: label.y), _LINE_HEIGHT
    for index, label in enumerate(labels):
        remaining_height = sum(other.height for other in labels[index:])
        labels[index] = replace(label, y=min(max(label.y, min_y), _MAX_Y - remaining_height))
        min_y = labels[index].y + label.height + _LINE_HEIGHT
    return labels
