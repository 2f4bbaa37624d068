"""Selects the held-out proteins that are comparable to a query in organism, length and start."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from polyloc.core.arrays import BoolArray, Float64Array, IndexArray
from polyloc.integration.opinion_table import HeldOutSet
from polyloc.proteins.organisms import ORGANISMS

DEFAULT_MIN_LENGTH = 40
"""The length of the shortest proteins in DeepLoc 2.0's training set."""

# The longest protein of each length band but the last.
_BAND_LIMITS = (24, 49, 120, 300, 500)
# Both are in the unit of a length difference: the natural logarithm of a ratio.
_ORGANISM_PENALTY = 0.3
_FRAGMENT_PENALTY = 0.5


class Stratum(NamedTuple):
    """Proteins of one organism that share a null distribution and precisions."""

    length_band: int
    is_fragment: bool


def find_length_bands(lengths: ArrayLike) -> IndexArray:
    return np.searchsorted(_BAND_LIMITS, np.asarray(lengths))


def compute_distances(
    held_out: HeldOutSet, compartments: Sequence[str], organism: str, stratum: Stratum
) -> Float64Array:
    """Return each protein's distance from the stratum: 0 if inside, and infinite if unusable.

    Without stored lengths, all proteins of `organism` are inside, and the others are unusable.
    """
    table, organism_entry = held_out.table, ORGANISMS[organism]
    is_other_organism = (table.organisms != organism) & (organism_entry.domain != organism)
    if not table.has_lengths:
        return np.where(is_other_organism, np.inf, 0)
    limits = (0, *_BAND_LIMITS, np.inf)[stratum.length_band :]
    nearest_lengths = np.clip(table.lengths, limits[0] + 1, limits[1])
    distances: Float64Array = (
        np.abs(np.log(table.lengths / nearest_lengths))
        + _ORGANISM_PENALTY * is_other_organism
        + _FRAGMENT_PENALTY * (table.fragments != stratum.is_fragment)
    )
    is_absent = [name in organism_entry.absent_compartments for name in compartments]
    distances[held_out.labels[:, is_absent].any(axis=1)] = np.inf
    return distances


def select_nearest(distances: Float64Array, candidate_mask: BoolArray, count: int) -> BoolArray:
    """Select the candidates inside the stratum, and the nearest others up to a total of `count`."""
    mask: BoolArray = candidate_mask & (distances == 0)
    if mask.sum() < count:
        rows = np.flatnonzero(candidate_mask & np.isfinite(distances))
        mask[rows[np.argsort(distances[rows], kind="stable")[:count]]] = True
    return mask
