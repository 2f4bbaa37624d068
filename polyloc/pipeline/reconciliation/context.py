"""The inputs of the annotation step for one protein."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from polyloc.annotation import MEMBRANE_ELEMENT, Annotation, collect_reported_features
from polyloc.core.arrays import Float64Array
from polyloc.elements.opinion import Feature, Opinion
from polyloc.proteins.compartments import ENDOMEMBRANE_COMPARTMENTS
from polyloc.proteins.organisms import ORGANISMS
from polyloc.proteins.partial_orfs import MissingTermini
from polyloc.proteins.properties import HYDROPATHY
from polyloc.proteins.residues import encode_residues

HELIX_LENGTH = 19

_MIN_HELIX_HYDROPATHY = 1.5
_COMPLETE = MissingTermini(n_terminus=False, c_terminus=False)
_MIN_MEMBRANE_SCORE = 0.2
_KDEL_PATTERN = re.compile("[KHR][DE]EL")


class HydrophobicWindow(NamedTuple):
    start: int
    """1-based and inclusive, like `end`."""
    end: int
    hydropathy: float
    """The mean on the Kyte-Doolittle scale."""


@dataclass(frozen=True)
class ProteinContext:
    sequence: str
    """As the built-in elements read it, so a prokaryote's first V or L is M."""
    organism: str
    opinions: Mapping[str, Opinion]
    locations: tuple[str, ...]
    """The call, in descending order of score."""
    scores: Mapping[str, float]
    missing_termini: MissingTermini = _COMPLETE
    """No rule adds a signal at a terminus that the input marks as missing."""

    @cached_property
    def reported(self) -> Annotation:
        return collect_reported_features(self.opinions)

    @cached_property
    def reported_segments(self) -> list[Feature]:
        return [item for item in self.reported.topology if item.kind in ("helix", "strand")]

    @property
    def is_eukaryote(self) -> bool:
        return ORGANISMS[self.organism].domain == "eukaryote"

    @property
    def c_terminus(self) -> str:
        """The last four residues, or "" if the real C-terminus is missing."""
        return "" if self.missing_termini.c_terminus else self.sequence[-4:]

    @property
    def is_retained_in_er(self) -> bool:
        """Whether the call and a C-terminal KDEL signal both put that terminus in the ER lumen."""
        has_signal = bool(_KDEL_PATTERN.fullmatch(self.c_terminus))
        return has_signal and "endoplasmic_reticulum" in self.locations

    @property
    def has_signal_sequence(self) -> bool:
        """Whether `membrane` found an N-terminal signal, independently of `targeting`."""
        return self.get_measure(MEMBRANE_ELEMENT, "signal") > 0

    @property
    def is_membrane_associated(self) -> bool:
        """Whether the scores put the protein at the cell membrane, ER, Golgi or lysosome."""
        scores = (self.scores.get(name, 0.0) for name in ENDOMEMBRANE_COMPARTMENTS)
        return max(scores) >= _MIN_MEMBRANE_SCORE

    def has_opinion(self, element_name: str) -> bool:
        return element_name in self.opinions and self.opinions[element_name].state == "given"

    def get_measure(self, element_name: str, measure: str) -> float:
        """Return the element's `measure`, or 0 if it has none."""
        opinion = self.opinions.get(element_name)
        return opinion.measures.get(measure, 0.0) if opinion else 0.0

    def find_hydrophobic_window(self, start: int, end: int, size: int) -> HydrophobicWindow:
        """Return the most hydrophobic `size` residues in the 1-based, inclusive range.

        The range is clipped to the sequence. If it is shorter than `size`, the hydropathy is -inf.
        """
        start, end = max(start, 1), min(end, len(self.sequence))
        if end - start + 1 < size:
            return HydrophobicWindow(start, end, -np.inf)
        prefix_sums = self._hydropathy_prefix_sums[start - 1 : end + 1]
        sums = prefix_sums[size:] - prefix_sums[:-size]
        offset = int(sums.argmax())
        return HydrophobicWindow(start + offset, start + offset + size - 1, sums[offset] / size)

    def find_helix(self, start: int, end: int) -> HydrophobicWindow | None:
        """Return the most hydrophobic window in the range, if it could cross a membrane."""
        window = self.find_hydrophobic_window(start, end, HELIX_LENGTH)
        return window if window.hydropathy >= _MIN_HELIX_HYDROPATHY else None

    @cached_property
    def _hydropathy_prefix_sums(self) -> Float64Array:
        return np.concatenate([[0.0], HYDROPATHY[encode_residues(self.sequence)].cumsum()])
