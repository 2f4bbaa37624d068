"""Selects the cleaved peptide: one that has the length and regions of real peptides."""

import re
from dataclasses import replace
from typing import NamedTuple

from polyloc.annotation import TARGETING_ELEMENT
from polyloc.elements.opinion import Feature
from polyloc.pipeline.reconciliation.context import HydrophobicWindow, ProteinContext
from polyloc.proteins.compartments import ENDOMEMBRANE_COMPARTMENTS

SECRETORY_KINDS = frozenset({"signal_peptide", "tat_signal_peptide", "lipoprotein_signal_peptide"})
"""The peptides after which the mature chain starts outside the cytoplasm."""
PILIN_KIND = "pilin_signal_peptide"
MAX_SIGNAL_END = 60
"""The last position of a signal sequence, cleaved or not."""


class _MinLengths(NamedTuple):
    peptide: int
    mature_chain: int


# At most 1 in 200 of the peptides in the TargetP 2.0 and SignalP 6.0 data is shorter.
_MIN_LENGTHS = {
    "signal_peptide": _MinLengths(11, 3),
    "lipoprotein_signal_peptide": _MinLengths(11, 3),
    "tat_signal_peptide": _MinLengths(20, 3),
    "mitochondrial_transit_peptide": _MinLengths(7, 15),
    "chloroplast_transit_peptide": _MinLengths(15, 15),
    "thylakoid_transit_peptide": _MinLengths(30, 15),
}
_MIN_CERTAIN_PROBABILITY = 0.99
_CORE_LENGTH = 7
_MIN_CORE_HYDROPATHY = 1.0
_MIN_INFERRED_CORE_HYDROPATHY = 2.0
_MAX_INFERRED_CORE_END = 40
# The range of distances from the end of the hydrophobic core to the cleavage site.
_C_REGION_LENGTHS = range(4, 25)
# Von Heijne's rule: signal peptidase I needs small residues at -3 and -1, and no proline between.
_CLEAVAGE_SITE_PATTERN = re.compile("[AVSTCGIL][^P][AGSC][^P]")
_LIPOBOX_PATTERN = re.compile("[LVIFMATG][ASTVIGLMF][GAS]C")
_MAX_LIPOBOX_SHIFT = 6
# Prepilin peptidase cuts before the hydrophobic segment, which has Glu at +5 in bacteria.
_BACTERIAL_PILIN_PATTERN = re.compile(
    ".{1,30}?[KRHEQSTAGN]G(?=[FMLYI][TS][LIST][LIVPF]E[^DEKR]{10})"
)
_ARCHAEAL_PILIN_PATTERN = re.compile(
    ".{1,30}?[KR][GA](?=(?:Q[VILAT]..|[VIL]S[PEDNS].)[^DKR][^DEKR]{10})"
)


def select_peptide(context: ProteinContext) -> Feature | None:
    """Return the peptide of `targeting` if it is plausible, or one that other evidence implies."""
    if context.missing_termini.n_terminus or not context.has_opinion(TARGETING_ELEMENT):
        return None
    if not context.is_eukaryote and (pilin_signal := _find_pilin_signal(context)):
        return pilin_signal
    if peptide := context.reported.peptide:
        peptide = _correct_cleavage_site(context, peptide)
    if peptide and _is_signal_anchor(context, peptide):
        return None
    if peptide and _is_plausible_peptide(context, peptide):
        return peptide
    return _infer_signal_peptide(context)


def has_lipobox(sequence: str, peptide: Feature) -> bool:
    """Return whether `peptide` ends before a cysteine that can be lipidated."""
    return bool(_LIPOBOX_PATTERN.match(sequence, max(peptide.end - 3, 0)))


def _is_plausible_peptide(context: ProteinContext, peptide: Feature) -> bool:
    min_lengths = _MIN_LENGTHS.get(peptide.kind, _MinLengths(1, 1))
    mature_length = len(context.sequence) - peptide.end
    if peptide.end < min_lengths.peptide or mature_length < min_lengths.mature_chain:
        return False
    if peptide.kind not in SECRETORY_KINDS:
        return True
    core = context.find_hydrophobic_window(2, peptide.end, _CORE_LENGTH)
    return core.hydropathy >= _MIN_CORE_HYDROPATHY


def _is_signal_anchor(context: ProteinContext, peptide: Feature) -> bool:
    """Return whether the call shows that `peptide` is the uncleaved helix of a membrane protein."""
    segments = context.reported_segments
    if peptide.kind not in SECRETORY_KINDS:
        has_helix = bool(segments) and segments[0].end <= peptide.end
        return has_helix and ENDOMEMBRANE_COMPARTMENTS.issuperset(context.locations)
    # The Golgi retains few soluble proteins: its enzymes are of type II.
    return (
        "golgi" in context.locations
        and (peptide.probability or 0) < _MIN_CERTAIN_PROBABILITY
        and context.reported.membrane_type != "GPI-anchored"
        and not context.is_retained_in_er
        and all(segment.start <= peptide.end for segment in segments)
        and bool(
            segments or (context.has_signal_sequence and context.find_helix(2, MAX_SIGNAL_END))
        )
    )


def _correct_cleavage_site(context: ProteinContext, peptide: Feature) -> Feature:
    """Move a lipoprotein's site to the nearest lipobox, and any other site out of the core."""
    sequence = context.sequence
    if peptide.kind == "lipoprotein_signal_peptide" and sequence[peptide.end :][:1] != "C":
        shifts = sorted(range(-_MAX_LIPOBOX_SHIFT, _MAX_LIPOBOX_SHIFT + 1), key=abs)
        candidates = (replace(peptide, end=peptide.end + shift) for shift in shifts)
        without_lipid = replace(peptide, kind="signal_peptide")
        return next((item for item in candidates if has_lipobox(sequence, item)), without_lipid)
    is_confirmed = peptide.kind == "signal_peptide" and context.has_signal_sequence
    if is_confirmed and not _is_plausible_peptide(context, peptide):
        core = _find_signal_core(context)
        if core and (site := _find_cleavage_site(sequence, core)):
            return replace(peptide, end=site)
    return peptide


def _find_pilin_signal(context: ProteinContext) -> Feature | None:
    pattern = _ARCHAEAL_PILIN_PATTERN if context.organism == "archaea" else _BACTERIAL_PILIN_PATTERN
    match = pattern.match(context.sequence)
    if not match or len(context.reported_segments) > 2:
        return None
    core = context.find_hydrophobic_window(match.end() + 1, match.end() + 22, _CORE_LENGTH)
    is_hydrophobic = core.hydropathy >= _MIN_INFERRED_CORE_HYDROPATHY
    return Feature(PILIN_KIND, 1, match.end()) if is_hydrophobic else None


def _infer_signal_peptide(context: ProteinContext) -> Feature | None:
    """Find a peptide that `targeting` missed, in a protein whose other features need one."""
    if not context.is_eukaryote:
        return None
    segments = context.reported_segments
    has_gpi_signal = context.reported.membrane_type == "GPI-anchored"
    has_stop_transfer_helix = len(segments) == 1 and segments[0].start > MAX_SIGNAL_END
    is_exported = context.has_signal_sequence and (has_gpi_signal or has_stop_transfer_helix)
    core = _find_signal_core(context) if is_exported or context.is_retained_in_er else None
    if not core or (not is_exported and any(item.start > core.end for item in segments)):
        return None
    site = _find_cleavage_site(context.sequence, core)
    peptide = Feature("signal_peptide", 1, site, detail="inferred") if site else None
    return peptide if peptide and _is_plausible_peptide(context, peptide) else None


def _find_signal_core(context: ProteinContext) -> HydrophobicWindow | None:
    core = context.find_hydrophobic_window(2, _MAX_INFERRED_CORE_END, _CORE_LENGTH)
    return core if core.hydropathy >= _MIN_INFERRED_CORE_HYDROPATHY else None


def _find_cleavage_site(sequence: str, core: HydrophobicWindow) -> int | None:
    sites = (core.end + length for length in _C_REGION_LENGTHS)
    return next((site for site in sites if _CLEAVAGE_SITE_PATTERN.match(sequence, site - 3)), None)
