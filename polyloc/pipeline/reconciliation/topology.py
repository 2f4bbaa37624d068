"""Selects and orients the membrane segments of the mature chain, and names their sides."""

from dataclasses import replace

from polyloc.annotation import MEMBRANE_ELEMENT
from polyloc.elements.opinion import Feature
from polyloc.pipeline.reconciliation.context import HELIX_LENGTH, HydrophobicWindow, ProteinContext
from polyloc.pipeline.reconciliation.peptides import MAX_SIGNAL_END, PILIN_KIND, SECRETORY_KINDS
from polyloc.proteins.compartments import ENDOMEMBRANE_COMPARTMENTS

OUTWARD, INWARD = "in-out", "out-in"
MAX_TAIL_LENGTH = 35
"""The most residues that follow a tail anchor."""

_MIN_HELIX_LENGTH = 12
_MIN_CONFIDENT_PROBABILITY = 0.75
_TAIL_CORE_LENGTH = 11
_MIN_TAIL_CORE_HYDROPATHY = 2.8

_CYTOPLASM = "cytoplasm"
_EXTERIOR = "cell exterior"
_MATRIX_OR_CYTOPLASM = "matrix or cytoplasm"
_SIDES_BY_TRANSIT_PEPTIDE = {
    "mitochondrial_transit_peptide": ("matrix", "intermembrane space"),
    "chloroplast_transit_peptide": ("stroma", "thylakoid lumen or intermembrane space"),
    "thylakoid_transit_peptide": ("stroma", "thylakoid lumen"),
}
_SIDES_BY_LOCATION = {
    **dict.fromkeys(ENDOMEMBRANE_COMPARTMENTS, (_CYTOPLASM, "lumen")),
    "cell_membrane": (_CYTOPLASM, _EXTERIOR),
    "peroxisome": (_CYTOPLASM, "peroxisomal matrix"),
    # Without a transit peptide, the protein can be in either of the two membranes.
    "mitochondrion": (_MATRIX_OR_CYTOPLASM, "intermembrane space"),
}


def select_segments(
    context: ProteinContext, peptide: Feature | None, anchor: Feature | None
) -> list[Feature]:
    """Return the helices or strands, with directions that alternate and agree with `peptide`."""
    if anchor or not context.has_opinion(MEMBRANE_ELEMENT):
        return []
    segments = _clip_to_mature_chain(context.reported_segments, peptide)
    if segments and segments[0].kind == "strand":
        return _orient_segments(segments, segments[0].detail)
    segments = _drop_unread_helices(context, segments)
    if peptide and peptide.kind == PILIN_KIND:
        return _orient_segments(_add_pilin_helix(context, peptide, segments), OUTWARD)
    if peptide and peptide.kind in SECRETORY_KINDS:
        segments = _orient_segments(segments, INWARD)
    elif not peptide:
        segments = _add_missed_helix(context, segments)
        # Nearly all single-pass Golgi proteins without a peptide have their N-terminus inside.
        if len(segments) == 1 and "golgi" in context.locations:
            segments = _orient_segments(segments, OUTWARD)
    segments = _orient_segments(segments, segments[0].detail) if segments else []
    if context.is_retained_in_er and segments and segments[-1].detail == INWARD:
        return segments if _is_confident_segment(segments[-1]) else segments[:-1]
    return segments


def name_sides(
    context: ProteinContext, peptide: Feature | None, segments: list[Feature]
) -> tuple[str, str]:
    """Return the spaces on the inner and outer side of the membrane that `segments` cross."""
    is_exported = peptide is not None and peptide.kind in SECRETORY_KINDS
    if segments[0].kind == "strand":
        is_organellar = context.is_eukaryote and not is_exported
        return ("intermembrane space", _CYTOPLASM) if is_organellar else ("periplasm", _EXTERIOR)
    if not context.is_eukaryote:
        return _CYTOPLASM, "periplasm" if context.organism == "gram-negative" else _EXTERIOR
    if peptide and peptide.kind in _SIDES_BY_TRANSIT_PEPTIDE:
        return _SIDES_BY_TRANSIT_PEPTIDE[peptide.kind]
    candidates = {
        _SIDES_BY_LOCATION[name]
        for name in context.locations
        if name in (ENDOMEMBRANE_COMPARTMENTS if is_exported else _SIDES_BY_LOCATION)
    }
    return candidates.pop() if len(candidates) == 1 else (_CYTOPLASM, f"lumen or {_EXTERIOR}")


def build_topology(
    context: ProteinContext,
    peptide: Feature | None,
    segments: list[Feature],
    sides: tuple[str, str],
) -> tuple[Feature, ...]:
    """Fill the mature chain around `segments` with side features."""
    features = []

    def add_side(start: int, end: int, is_inner: bool) -> None:
        name = sides[0] if is_inner else sides[1]
        kind = "inside" if name in (_CYTOPLASM, _MATRIX_OR_CYTOPLASM) else "outside"
        if start <= end:
            features.append(Feature(kind, start, end, detail=name))

    position = peptide.end + 1 if peptide else 1
    for segment in segments:
        add_side(position, segment.start - 1, segment.detail == OUTWARD)
        features.append(segment)
        position = segment.end + 1
    add_side(position, len(context.sequence), segments[-1].detail == INWARD)
    return tuple(features)


def _clip_to_mature_chain(segments: list[Feature], peptide: Feature | None) -> list[Feature]:
    """Drop a segment that is mostly the hydrophobic core of `peptide`, and clip any other."""
    if not peptide:
        return segments
    return [
        segment if segment.start > peptide.end else replace(segment, start=peptide.end + 1)
        for segment in segments
        if segment.start > peptide.end or segment.end - peptide.end >= _MIN_HELIX_LENGTH
    ]


def _drop_unread_helices(context: ProteinContext, helices: list[Feature]) -> list[Feature]:
    """Drop the uncertain helices that the encoder omitted, unless the protein is multi-pass.

    Without the encoder, a buried helix of a globular domain resembles a membrane helix.
    """
    if sum(map(_is_confident_segment, helices)) > 1:
        return helices
    for opinion in context.opinions.values():
        if bounds := opinion.evidence.get("unread"):
            return [
                helix
                for helix in helices
                if _is_confident_segment(helix) or not bounds[0] <= helix.start <= bounds[1]
            ]
    return helices


def _add_pilin_helix(
    context: ProteinContext, peptide: Feature, helices: list[Feature]
) -> list[Feature]:
    """Add the helix that follows a pilin signal, unless `helices` has it."""
    end = min(peptide.end + HELIX_LENGTH + 2, len(context.sequence))
    if helices and helices[0].start <= end + 1:
        return helices
    return [Feature("helix", peptide.end + 1, end), *helices]


def _add_missed_helix(context: ProteinContext, helices: list[Feature]) -> list[Feature]:
    """Add the signal anchor or tail anchor of a protein that has no cleaved peptide."""
    length = len(context.sequence)
    # `membrane` found a signal sequence that `targeting` does not cleave: a signal anchor.
    if context.has_signal_sequence:
        end = min(MAX_SIGNAL_END, helices[0].start - 2 if helices else length)
        if window := context.find_helix(2, end):
            return [_create_helix(window), *helices]
        if len(helices) == 1 and helices[0].start <= MAX_SIGNAL_END:
            # The helix continues that signal sequence, and is not downstream of a cleaved one.
            return _orient_segments(helices, OUTWARD)
    if helices:
        return helices
    if context.is_retained_in_er:
        window = context.find_helix(2, length - 4)
        return [_create_helix(window)] if window else []
    if _has_rejected_helix(context) and (window := context.find_helix(2, length)):
        return [_create_helix(window)]
    if context.missing_termini.c_terminus or not context.is_eukaryote:
        return []
    tail_start = length - MAX_TAIL_LENGTH - HELIX_LENGTH + 1
    core = context.find_hydrophobic_window(tail_start, length, _TAIL_CORE_LENGTH)
    if tail_start > 1 and core.hydropathy >= _MIN_TAIL_CORE_HYDROPATHY:
        margin = HELIX_LENGTH - _TAIL_CORE_LENGTH
        start, end = max(core.start - margin, tail_start), core.end + margin
        return [_create_helix(context.find_hydrophobic_window(start, end, HELIX_LENGTH))]
    return []


def _has_rejected_helix(context: ProteinContext) -> bool:
    """Return whether `membrane` decoded no helix, though its residues and the call suggest one."""
    peak_probability = context.get_measure(MEMBRANE_ELEMENT, "helix_peak")
    is_called_to_membrane = not ENDOMEMBRANE_COMPARTMENTS.isdisjoint(context.locations)
    return is_called_to_membrane and peak_probability >= _MIN_CONFIDENT_PROBABILITY


def _create_helix(window: HydrophobicWindow) -> Feature:
    return Feature("helix", window.start, window.end, detail=OUTWARD)


def _is_confident_segment(segment: Feature) -> bool:
    return segment.probability is None or segment.probability >= _MIN_CONFIDENT_PROBABILITY


def _orient_segments(segments: list[Feature], first_direction: str) -> list[Feature]:
    directions = (INWARD, OUTWARD) if first_direction == INWARD else (OUTWARD, INWARD)
    return [
        segment
        if segment.detail == directions[index % 2]
        else replace(segment, detail=directions[index % 2])
        for index, segment in enumerate(segments)
    ]
