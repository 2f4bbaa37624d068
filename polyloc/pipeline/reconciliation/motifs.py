"""Keeps the motifs that lie where their receptor can reach them, and adds context-bound ones."""

import re
from collections.abc import Iterator

from polyloc.annotation import MOTIFS_ELEMENT, RULE_SOURCE
from polyloc.elements.opinion import Feature
from polyloc.pipeline.reconciliation.context import ProteinContext
from polyloc.pipeline.reconciliation.peptides import SECRETORY_KINDS

INNER_MEMBRANE_KIND = "inner_membrane_retention"
ATYPICAL_CAAX_DETAIL = "atypical CaaX"
PALMITOYLATION_DETAIL = "palmitoylation"

# Farnesyltransferase also accepts a small polar residue before X, though it is then not trimmed.
_ATYPICAL_CAAX_PATTERN = re.compile("C[AVILSTKC][AST][SMQA]")
# Without another anchor, a protein needs two adjacent palmitates near a terminus.
_PALMITOYLATION_PATTERN = re.compile("C.?C")
_PALMITOYLATION_REGION_LENGTH = 20
_KDEL_PATTERN = re.compile(".[DE]EL|[KHR][^K]EL|[KHR][DE](?:E[FIM]|DL)")
_ADAPTOR_PATTERNS = (
    ("tyrosine_motif", "YxxΦ", re.compile("Y[^P][^FWY][LIMFV]")),
    ("dileucine_motif", "[DE]xxxL[LI]", re.compile("[DE]...L[LI]")),
    ("dileucine_motif", "DxxLL", re.compile("D..LL(?=.{0,3}$)")),
)
# In a longer tail, most matches lie in a folded domain.
_MAX_SORTING_TAIL_LENGTH = 60
# An adaptor complex cannot bind closer to the membrane than this.
_MIN_MEMBRANE_DISTANCE = 5


def select_motifs(
    context: ProteinContext,
    peptide: Feature | None,
    topology: tuple[Feature, ...],
    anchor: tuple[str, Feature] | None,
) -> tuple[tuple[str, Feature], ...]:
    """Return (element name, feature) pairs in sequence order. `anchor` is one of them."""
    motifs = [anchor] if anchor else []
    candidates = [
        *(pair for pair in context.reported.motifs if pair[1].kind != "gpi_anchor"),
        *((RULE_SOURCE, motif) for motif in _find_unreported_motifs(context, topology)),
    ]
    mature_end = anchor[1].start - 1 if anchor else len(context.sequence)
    motifs += [
        (name, motif)
        for name, motif in candidates
        if motif.end <= mature_end and _is_accessible_motif(context, motif, peptide, topology)
    ]
    if peptide and _is_retained_lipoprotein(context, peptide, topology):
        position = peptide.end + 2
        retention_signal = Feature(INNER_MEMBRANE_KIND, position, position, detail="Asp at +2")
        motifs.append((RULE_SOURCE, retention_signal))
    return tuple(sorted(motifs, key=lambda pair: pair[1].start))


def _is_accessible_motif(
    context: ProteinContext, motif: Feature, peptide: Feature | None, topology: tuple[Feature, ...]
) -> bool:
    if peptide and motif.start <= peptide.end:
        return False
    is_exported = peptide is not None and peptide.kind in SECRETORY_KINDS
    if motif.kind in ("pts1", "pts2"):
        # The receptor imports soluble proteins only. It competes with a transit peptide.
        return not (is_exported or topology)
    if peptide and not is_exported:
        return False
    side = next((item.kind for item in topology if item.start <= motif.end <= item.end), None)
    if motif.kind == "er_retention":
        if not _KDEL_PATTERN.fullmatch(context.sequence[motif.start - 1 : motif.end]):
            return side == "inside"
        if topology:
            return side == "outside"
        return is_exported or "endoplasmic_reticulum" in context.locations
    if not topology:
        return not is_exported
    return any(
        item.kind == "inside" and item.start <= motif.start and motif.end <= item.end
        for item in topology
    )


def _find_unreported_motifs(
    context: ProteinContext, topology: tuple[Feature, ...]
) -> Iterator[Feature]:
    if not (context.is_eukaryote and context.has_opinion(MOTIFS_ELEMENT)):
        return
    sequence = context.sequence
    length = len(sequence)
    terminal_kinds = {motif.kind for _, motif in context.reported.motifs if motif.end == length}
    if context.is_retained_in_er and "er_retention" not in terminal_kinds:
        yield Feature("er_retention", length - 3, length, detail="KDEL")
    if "lipid_anchor" not in terminal_kinds and _ATYPICAL_CAAX_PATTERN.fullmatch(
        context.c_terminus
    ):
        yield Feature("lipid_anchor", length - 3, length, detail=ATYPICAL_CAAX_DETAIL)
    if not topology and context.is_membrane_associated:
        yield from _find_palmitoylation_site(context)
    if topology and topology[0].detail == "cytoplasm" and topology[0].start == 1:
        yield from _find_adaptor_motifs(sequence, topology[0])
    if topology and topology[-1].detail == "cytoplasm":
        yield from _find_adaptor_motifs(sequence, topology[-1])


def _find_palmitoylation_site(context: ProteinContext) -> Iterator[Feature]:
    """Yield the first N-terminal cysteine cluster of a protein with no other lipid anchor."""
    has_anchor = any(motif.kind == "lipid_anchor" for _, motif in context.reported.motifs)
    match = _PALMITOYLATION_PATTERN.search(context.sequence, 0, _PALMITOYLATION_REGION_LENGTH)
    if match and not has_anchor and not context.missing_termini.n_terminus:
        yield Feature("lipid_anchor", match.start() + 1, match.end(), detail=PALMITOYLATION_DETAIL)


def _find_adaptor_motifs(sequence: str, tail: Feature) -> Iterator[Feature]:
    """Yield the tyrosine and dileucine motifs in `tail`, a cytoplasmic N- or C-terminus."""
    if tail.end - tail.start >= _MAX_SORTING_TAIL_LENGTH:
        return
    if tail.start == 1:
        start, end = 0, tail.end - _MIN_MEMBRANE_DISTANCE
    else:
        start, end = tail.start - 1 + _MIN_MEMBRANE_DISTANCE, tail.end
    for kind, detail, pattern in _ADAPTOR_PATTERNS:
        for match in pattern.finditer(sequence, start, tail.end):
            if match.end() <= end:
                yield Feature(kind, match.start() + 1, match.end(), detail=detail)


def _is_retained_lipoprotein(
    context: ProteinContext, peptide: Feature, topology: tuple[Feature, ...]
) -> bool:
    """Apply the +2 rule: the Lol system does not transport a lipoprotein that starts with CD."""
    return (
        context.organism == "gram-negative"
        and peptide.kind == "lipoprotein_signal_peptide"
        and context.sequence.startswith("CD", peptide.end)
        and not any(item.kind == "strand" for item in topology)
    )
