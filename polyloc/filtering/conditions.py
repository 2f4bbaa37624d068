"""The conditions that a filter compiles to. Python and SQL each evaluate the same tree.

A condition on a value that is missing, because the record is skipped or an element failed, is
false. Field names are those of the columns of the server's search index.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from polyloc.proteins.aliases import parse_aliases, split_tokens

type Statistic = Literal["scores", "p_values", "q_values"]
type Operator = Callable[[Any, Any], Any]
"""A comparison from the `operator` module."""


@dataclass(frozen=True)
class Comparison:
    field: Literal["length", "call_count", "tm_helices", "weak", "disagreement"]
    operator: Operator
    value: int


@dataclass(frozen=True)
class Threshold:
    """A score is at least `limit`, or a p-value or q-value is at most `limit`."""

    field: Statistic
    compartment: str
    limit: float


@dataclass(frozen=True)
class OneOf:
    field: Literal["record", "signal", "membrane_type", "organism"]
    values: Collection[str | int]


@dataclass(frozen=True)
class Membership:
    """The list `field` includes `name`, or lacks it if `is_present` is false."""

    field: Literal["locations", "motifs"]
    name: str
    is_present: bool = True


@dataclass(frozen=True)
class HeaderSearch:
    casefolded_text: str


@dataclass(frozen=True)
class IdLookup:
    casefolded_ids: frozenset[str]

    def match_header(self, header: str) -> bool:
        # Most headers fail the first test, which is several times faster.
        return not (
            self._longest_tokens.isdisjoint(split_tokens(header))
            or self.casefolded_ids.isdisjoint(parse_aliases(header))
        )

    @cached_property
    def _longest_tokens(self) -> frozenset[bytes]:
        return frozenset(max(split_tokens(text), key=len) for text in self.casefolded_ids)


@dataclass(frozen=True)
class AllOf:
    conditions: Sequence[Condition]


@dataclass(frozen=True)
class AnyOf:
    conditions: Sequence[Condition]


type Condition = (
    Comparison | Threshold | OneOf | Membership | HeaderSearch | IdLookup | AllOf | AnyOf
)
