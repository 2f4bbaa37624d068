"""Detects the organism group that a tool was run for, from what its output states."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from polyloc.core.tables import Row
from polyloc.errors import InputError
from polyloc.proteins.organisms import EUKARYOTES


class _OrganismGroup(NamedTuple):
    label: str
    organisms: tuple[str, ...]
    """The organisms for which a result for this group is valid."""


class _GroupMarker(NamedTuple):
    pattern: re.Pattern[str]
    """Searched in each row. The last group that matches is a key of `group_by_keyword`."""
    group_by_keyword: Mapping[str, _OrganismGroup]


class OrganismMismatchError(InputError):
    """The output is for another organism group than the request."""


_EUKARYOTES = _OrganismGroup("eukaryotes", EUKARYOTES)
_ANIMALS = _OrganismGroup("animals", ("animal", "eukaryote"))
_PLANTS = _OrganismGroup("plants", ("plant", "eukaryote"))
_FUNGI = _OrganismGroup("fungi", ("fungus", "eukaryote"))
_NON_PLANTS = _OrganismGroup("animals and fungi", ("animal", "fungus", "eukaryote"))
_NON_ANIMALS = _OrganismGroup("plants or fungi", ("plant", "fungus", "eukaryote"))
_GRAM_NEGATIVE = _OrganismGroup("Gram-negative bacteria", ("gram-negative",))
_GRAM_POSITIVE = _OrganismGroup("Gram-positive bacteria", ("gram-positive",))
_ARCHAEA = _OrganismGroup("archaea", ("archaea",))
_MONODERMS = _OrganismGroup("Gram-positive bacteria or archaea", ("gram-positive", "archaea"))


def _create_marker(pattern: str, group_by_keyword: Mapping[str, _OrganismGroup]) -> _GroupMarker:
    return _GroupMarker(re.compile(pattern), group_by_keyword)


_MARKER_BY_TOOL = {
    # Version 6's default, "Other", is not a group: its model then ignores the organism.
    "signalp": _create_marker(
        r"^# ?SignalP-\S{1,9} (?:Organism: )?(?ai:(euk|gram[- ]?[np]|gram[-+]|arch))",
        {"euk": _EUKARYOTES, "arch": _ARCHAEA}
        | dict.fromkeys(("gram-", "gram-n", "gram n", "gramn"), _GRAM_NEGATIVE)
        | dict.fromkeys(("gram+", "gram-p", "gram p", "gramp"), _GRAM_POSITIVE),
    ),
    "targetp": _create_marker(
        r"^(?:# ?TargetP-\S{1,9} Organism:|Using) (?ai:(plant|non-plant))\b",
        {"plant": _PLANTS, "non-plant": _NON_PLANTS},
    ),
    # The web page omits the neighbour count, but each model has its own classes.
    "wolfpsort": _create_marker(
        r"k used for kNN is: (14|27|32)\b| (chlo|lyso|vacu): \d",
        {"14": _PLANTS, "27": _FUNGI, "32": _ANIMALS}
        | {"chlo": _PLANTS, "lyso": _ANIMALS, "vacu": _NON_ANIMALS},
    ),
    "multiloc2": _create_marker(
        r"^origin = (animal|plant|fungal)$",
        {"animal": _ANIMALS, "plant": _PLANTS, "fungal": _FUNGI},
    ),
    "cello": _create_marker(
        r"^(Nuclear|Periplasmic|CellWall) \d",
        {"nuclear": _EUKARYOTES, "periplasmic": _GRAM_NEGATIVE, "cellwall": _MONODERMS},
    ),
    # The terse format names no module, so only its classes show the group.
    "psortb": _create_marker(
        r"^(?:SeqID )?CMSVM(-|\+|_a)|\b(Periplasmic|OuterMembrane|Cellwall) \d\d?[.,]\d\d$",
        {"-": _GRAM_NEGATIVE, "+": _GRAM_POSITIVE, "_a": _ARCHAEA, "cellwall": _MONODERMS}
        | dict.fromkeys(("periplasmic", "outermembrane"), _GRAM_NEGATIVE),
    ),
}
GROUP_SPECIFIC_TOOLS = frozenset(_MARKER_BY_TOOL)
"""The tools whose output is valid only for the organism group that they were run for."""


def validate_organism_group(rows: Iterable[Row], tool_name: str, organism: str) -> Iterator[Row]:
    """Yield `rows`. Raises `OrganismMismatchError` at a row that states another group."""
    marker = _MARKER_BY_TOOL.get(tool_name)
    for row in rows:
        if marker and (match := marker.pattern.search(" ".join(row.nonempty_cells))):
            group = marker.group_by_keyword[match[match.lastindex or 0].lower()]
            if organism not in group.organisms:
                raise OrganismMismatchError(
                    f"The tool was run for {group.label}, but the organism is {organism}. "
                    f"Run the tool again for {organism}, or choose the organism "
                    f"{group.organisms[0]} if that is correct."
                )
        yield row
