"""The interface between the pipeline and an integration method."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

from polyloc.core.arrays import Float32Array
from polyloc.elements.opinion import Opinion
from polyloc.elements.protocol import ElementInfo
from polyloc.integration.opinion_table import OpinionTable

type ExternalOpinions = Sequence[tuple[ElementInfo, Opinion]]


@dataclass(frozen=True)
class Explanation:
    """One protein's scores, with the decisions that produced them."""

    scores: Float32Array
    """Shape (compartments,)."""
    paths: dict[str, tuple[str, ...]]
    """By compartment: a description of each decision, in order."""
    substituted_elements: frozenset[str]
    """The external elements that were read instead of built-in ones."""


class Integrator(Protocol):
    scores_are_ranks: ClassVar[bool] = False
    """Whether a score's meaning depends on its compartment, unlike a probability's."""

    @property
    def element_names(self) -> tuple[str, ...]:
        """The elements that `score` reads. Any of them may have failed."""
        ...

    def score(self, table: OpinionTable, fold: int | None = None) -> Float32Array:
        """Return scores from 0 to 1, in shape (proteins, compartments).

        If `fold` is not None, use the fit whose training data excludes that fold.
        """
        ...

    def describe_fit(self) -> str:
        """Summarize the fitted parameters for the user, or return "" if there is no summary."""
        return ""

    def explain(
        self, table: OpinionTable, external_opinions: ExternalOpinions = ()
    ) -> Explanation | None:
        """Trace the decisions for the single protein in `table`, or return None if unsupported.

        `external_opinions` come from elements that the method was not fitted to. The method may
        substitute them for built-in opinions.
        """
        return None
