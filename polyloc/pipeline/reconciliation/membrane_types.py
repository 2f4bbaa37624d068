"""Classifies how a protein is attached to a membrane, given its reconciled features."""

from polyloc.annotation import MembraneSubtype, MembraneType
from polyloc.elements.opinion import Feature
from polyloc.pipeline.reconciliation.anchors import ARCHAEOSORTASE_DETAIL
from polyloc.pipeline.reconciliation.context import ProteinContext
from polyloc.pipeline.reconciliation.motifs import PALMITOYLATION_DETAIL
from polyloc.pipeline.reconciliation.peptides import PILIN_KIND, SECRETORY_KINDS, has_lipobox
from polyloc.pipeline.reconciliation.topology import MAX_TAIL_LENGTH, OUTWARD
from polyloc.proteins.compartments import ENDOMEMBRANE_COMPARTMENTS

# A helix that starts earlier is targeted during translation, like a signal anchor.
_MIN_TAIL_ANCHOR_START = 30
_MIN_BARREL_SCORE = 0.5


def classify_membrane_type(
    context: ProteinContext, peptide: Feature | None, segments: list[Feature], motifs: list[Feature]
) -> tuple[MembraneType, MembraneSubtype | None]:
    """Return the type and subtype. A membrane segment takes precedence over a lipid."""
    if segments:
        return "transmembrane", _classify_segments(context, peptide, segments)
    for motif in motifs:
        if motif.kind == "gpi_anchor":
            return "GPI-anchored", None
        if motif.kind == "sortase_anchor":
            return "lipid-anchored" if motif.detail == ARCHAEOSORTASE_DETAIL else "soluble", None
    if peptide and _is_lipoprotein(context, peptide):
        return "lipid-anchored", "lipoprotein"
    lipid_anchors = [motif for motif in motifs if motif.kind == "lipid_anchor"]
    # Lipidation patterns match by chance, so the scores must put the protein at a membrane too.
    if lipid_anchors and context.is_membrane_associated:
        anchor = max(lipid_anchors, key=lambda motif: motif.precision or 0)
        if anchor.detail == PALMITOYLATION_DETAIL:
            return "lipid-anchored", "palmitoylated"
        return "lipid-anchored", "myristoylated" if anchor.start == 1 else "prenylated"
    # Each subunit of a multimeric barrel has too few strands for the decoder.
    is_outer_membrane = context.locations[:1] == ("outer_membrane",)
    if peptide and is_outer_membrane and context.scores["outer_membrane"] >= _MIN_BARREL_SCORE:
        return "transmembrane", "beta-barrel"
    if not peptide and not ENDOMEMBRANE_COMPARTMENTS.isdisjoint(context.locations):
        return "peripheral", None
    return "soluble", None


def _classify_segments(
    context: ProteinContext, peptide: Feature | None, segments: list[Feature]
) -> MembraneSubtype:
    first_segment = segments[0]
    if first_segment.kind == "strand":
        return "beta-barrel"
    if len(segments) > 1:
        return "multi-pass"
    if peptide:
        if peptide.kind in SECRETORY_KINDS:
            return "type I"
        return "type II" if peptide.kind == PILIN_KIND else "single-pass"
    if first_segment.detail != OUTWARD:
        return "type III"
    is_tail_anchor = (
        len(context.sequence) - first_segment.end <= MAX_TAIL_LENGTH
        and first_segment.start >= _MIN_TAIL_ANCHOR_START
    )
    return "tail-anchored" if is_tail_anchor else "type II"


def _is_lipoprotein(context: ProteinContext, peptide: Feature) -> bool:
    if peptide.kind == "tat_signal_peptide":
        return has_lipobox(context.sequence, peptide)
    return peptide.kind == "lipoprotein_signal_peptide"
