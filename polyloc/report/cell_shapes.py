"""The SVG shapes of each organism's cell, in drawing order, in a 600 by 400 view box."""

import math
from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class Shape:
    compartment: str
    path: str
    label_anchor: tuple[int, int] | None = None
    """The end of the label's leader line, after `transform`. Set on one shape per compartment."""
    stroke_width: float = 0
    """If positive, the shape is a stroke along `path` and not the area inside it."""
    detail_path: str = ""
    transform: str = ""

    def transform_to(self, x: int, y: int, rotation_degrees: int = 0, scale: float = 1) -> Self:
        """Return a copy that is scaled, rotated and translated to (`x`, `y`)."""
        transform = f"translate({x} {y}) rotate({rotation_degrees}) scale({scale})"
        return replace(self, transform=transform)

    def anchor_label(self, x: int, y: int) -> Self:
        """Return a copy whose label points at (`x`, `y`)."""
        return replace(self, label_anchor=(x, y))


@dataclass(frozen=True)
class Highlight:
    """A sub-location, in the coordinates of the labelled shape of its compartment.

    If that shape has no transform, the origin is its `label_anchor`.
    """

    path: str
    stroke_width: float = 0
    """As in `Shape`."""
    is_behind: bool = False
    """Whether it is drawn before the shape, so that only a rim shows."""


def _draw_circle(x: float, y: float, radius: float) -> str:
    arc = f"a{radius} {radius} 0 1 0"
    return f"M{x - radius} {y}{arc} {2 * radius} 0{arc} {-2 * radius} 0z"


def _draw_rounded_rectangle(x: int, y: int, width: int, height: int, radius: int) -> str:
    inner_width, inner_height = width - 2 * radius, height - 2 * radius
    arc = f"a{radius} {radius} 0 0 1"
    return (
        f"M{x + radius} {y}h{inner_width}{arc} {radius} {radius}"
        f"v{inner_height}{arc} {-radius} {radius}"
        f"h{-inner_width}{arc} {-radius} {-radius}"
        f"v{-inner_height}{arc} {radius} {-radius}z"
    )


def _draw_arc(radius: int, start_degrees: int, end_degrees: int) -> str:
    (start_x, start_y), (end_x, end_y) = (
        (radius * math.cos(angle), radius * math.sin(angle))
        for angle in map(math.radians, (start_degrees, end_degrees))
    )
    return f"M{start_x:.1f} {start_y:.1f}A{radius} {radius} 0 0 1 {end_x:.1f} {end_y:.1f}"


_EXTRACELLULAR = Shape("extracellular", _draw_rounded_rectangle(122, 4, 356, 392, 22), (138, 24))
_NUCLEUS = Shape(
    "nucleus", _draw_circle(0, 0, 46), detail_path=_draw_circle(0, 0, 41) + _draw_circle(10, -8, 11)
)
_ENDOPLASMIC_RETICULUM = Shape(
    "endoplasmic_reticulum",
    _draw_arc(57, -75, 10)
    + _draw_arc(57, 26, 100)
    + _draw_arc(71, -55, 42)
    + _draw_arc(71, 55, 85)
    + _draw_arc(85, -30, 60),
    stroke_width=8,
)
_GOLGI = Shape(
    "golgi",
    "M-22 -18q22 12 44 0M-30 -7q30 16 60 0M-27 6q27 15 54 0M-16 21q16 8 32 0"
    "M-33 20h.1M32 21h.1M40 4h.1",
    stroke_width=7,
)
_MITOCHONDRION = Shape(
    "mitochondrion",
    _draw_rounded_rectangle(-34, -15, 68, 30, 15),
    detail_path="M-27 0q2 -9 6 -9t4 9t4 9t4 -9t4 -9t4 9t4 9t4 -9t4 -9t4 9t5 9t6 -9",
)
_PLASTID = Shape(
    "plastid",
    "M-40 0c0 -29 80 -29 80 0s-80 29 -80 0z",
    detail_path="M-30 0h60M-27 -5h12M-27 5h12M-7 -10h14M-7 -5h14M-7 5h14M-7 10h14M15 -5h12M15 5h12",
)
_PEROXISOME = Shape("peroxisome", _draw_circle(0, 0, 14), detail_path="M0 -6l6 6l-6 6l-6 -6z")
_LYSOSOME = Shape(
    "lysosome_vacuole",
    _draw_circle(0, 0, 19),
    detail_path=_draw_circle(-6, -5, 2) + _draw_circle(7, -3, 2) + _draw_circle(-1, 7, 2),
)


def _build_cell_body(
    path: str, cytoplasm_anchor: tuple[int, int], membrane_anchor: tuple[int, int]
) -> list[Shape]:
    return [
        Shape("cytoplasm", path, cytoplasm_anchor),
        Shape("cell_membrane", path, membrane_anchor, stroke_width=8),
    ]


_ANIMAL = [
    _EXTRACELLULAR,
    *_build_cell_body(
        "M300 24C370 18 440 52 456 130C470 200 462 290 414 340C372 384 290 382 232 364"
        "C168 344 138 282 142 204C146 110 190 33 300 24z",
        (410, 112),
        (414, 59),
    ),
    _ENDOPLASMIC_RETICULUM.transform_to(285, 170).anchor_label(370, 172),
    _NUCLEUS.transform_to(285, 170).anchor_label(262, 172),
    _GOLGI.transform_to(385, 278, -42).anchor_label(402, 262),
    _MITOCHONDRION.transform_to(228, 92, -38).anchor_label(206, 104),
    _MITOCHONDRION.transform_to(345, 70, 16, 0.8),
    _LYSOSOME.transform_to(318, 328).anchor_label(328, 334),
    _LYSOSOME.transform_to(278, 290, 70, 0.7),
    _PEROXISOME.transform_to(188, 240).anchor_label(178, 240),
]
_EUKARYOTE = [*_ANIMAL, _PLASTID.transform_to(226, 308, 36, 0.9).anchor_label(204, 300)]
_PLANT = [
    _EXTRACELLULAR,
    Shape("cell_wall", _draw_rounded_rectangle(143, 34, 314, 344, 34), stroke_width=12),
    *_build_cell_body(_draw_rounded_rectangle(154, 45, 292, 322, 24), (425, 112), (446, 72)),
    _ENDOPLASMIC_RETICULUM.transform_to(300, 116, 20, 0.85).anchor_label(364, 150),
    _NUCLEUS.transform_to(300, 116, 0, 0.85).anchor_label(278, 104),
    Shape(
        "lysosome_vacuole",
        "M262 222C290 198 340 214 356 248C366 274 412 272 424 304C436 342 396 352 340 352"
        "C280 352 246 346 244 300C242 270 240 240 262 222z",
        (396, 322),
    ),
    _GOLGI.transform_to(402, 222, -62, 0.85).anchor_label(414, 224),
    _MITOCHONDRION.transform_to(204, 152, -52, 0.9).anchor_label(190, 166),
    _PEROXISOME.transform_to(196, 226).anchor_label(186, 226),
    _PLASTID.transform_to(200, 304, 70).anchor_label(187, 308),
    _PLASTID.transform_to(204, 78, -14, 0.7),
]
_BUDDING_YEAST_PATH = (
    "M346 98C338 58 366 32 400 34C444 38 462 92 430 124C420 134 412 136 404 138"
    "C446 186 452 272 410 326C366 384 256 390 194 338C136 288 134 186 190 128"
    "C232 86 300 78 346 98z"
)
_FUNGUS = [
    _EXTRACELLULAR,
    Shape("cell_wall", _BUDDING_YEAST_PATH, stroke_width=24),
    *_build_cell_body(_BUDDING_YEAST_PATH, (400, 100), (428, 44)),
    _ENDOPLASMIC_RETICULUM.transform_to(288, 176, 0, 0.85).anchor_label(360, 178),
    _NUCLEUS.transform_to(288, 176, 0, 0.85).anchor_label(268, 156),
    _GOLGI.transform_to(386, 262, -58, 0.85).anchor_label(400, 254),
    Shape("lysosome_vacuole", _draw_circle(296, 310, 43), (318, 328)),
    _MITOCHONDRION.transform_to(196, 204, -68, 0.95).anchor_label(188, 214),
    _PEROXISOME.transform_to(210, 296).anchor_label(200, 298),
]

_NUCLEOID_PATH = (
    "M290 130c-34 10 40 30 24 46s-50 4 -36 30s56 4 44 36s-52 30 -42 0s52 -40 40 -76s-6 -42 -30 -36z"
)


def _draw_rod(inset: int) -> str:
    return _draw_rounded_rectangle(
        186 + inset, 24 + inset, 228 - 2 * inset, 352 - 2 * inset, 114 - inset
    )


def _build_prokaryote(*envelope_shapes: Shape) -> list[Shape]:
    return [
        _EXTRACELLULAR,
        *envelope_shapes,
        Shape("cytoplasm", _draw_rod(42), (262, 270), detail_path=_NUCLEOID_PATH),
        Shape("cell_membrane", _draw_rod(42), (372, 260), 9),
    ]


_MONODERM = _build_prokaryote(Shape("cell_wall", _draw_rod(26), (388, 150), 20))

_ER_PATH = _ENDOPLASMIC_RETICULUM.path
_THYLAKOID_PATH = _PLASTID.detail_path

SUBLOCATION_HIGHLIGHTS = {
    "mitochondrial_outer_membrane": Highlight(_MITOCHONDRION.path, 4),
    "mitochondrial_intermembrane_space": Highlight(
        _draw_rounded_rectangle(-31, -12, 62, 24, 12), 4
    ),
    "mitochondrial_inner_membrane": Highlight(_MITOCHONDRION.detail_path, 3),
    "mitochondrial_matrix": Highlight(_draw_rounded_rectangle(-28, -9, 56, 18, 9)),
    "chloroplast_envelope": Highlight(_PLASTID.path, 4),
    "chloroplast_stroma": Highlight("M-34 0c0 -23 68 -23 68 0s-68 23 -68 0z"),
    "thylakoid_membrane": Highlight(_THYLAKOID_PATH, 3.5),
    "thylakoid_lumen": Highlight(_THYLAKOID_PATH, 1.5),
    "er_membrane": Highlight(_ER_PATH, 13, is_behind=True),
    "er_lumen": Highlight(_ER_PATH, 4),
    "nucleolus": Highlight(_draw_circle(10, -8, 11)),
    "nuclear_envelope": Highlight(_draw_circle(0, 0, 43.5), 5),
    "nuclear_speckle": Highlight("M-18 -18h.1M-4 -28h.1M26 12h.1M14 26h.1", 8),
    "chromosome": Highlight("M-18 8l16 22M-2 8l-16 22", 5),
    "cytoskeleton": Highlight("M-18 -2l26 22M-20 10l34 -4M-8 -10l4 32", 2.5),
    "cytoplasmic_vesicle": Highlight(_draw_circle(-14, 6, 5) + _draw_circle(-2, 16, 4)),
}

SHAPES_BY_ORGANISM = {
    "eukaryote": _EUKARYOTE,
    "animal": _ANIMAL,
    "plant": _PLANT,
    "fungus": _FUNGUS,
    "gram-negative": _build_prokaryote(
        Shape("periplasm", _draw_rod(0), (197, 160)),
        Shape("outer_membrane", _draw_rod(0), (402, 88), 9),
        Shape("cell_wall", _draw_rod(23), (391, 176), 6),
    ),
    "gram-positive": _MONODERM,
    "archaea": _MONODERM,
}
