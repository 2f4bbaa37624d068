"""The interface between the pipeline and an element. This module is part of the plug-in API."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from polyloc.elements.opinion import Opinion
from polyloc.proteins.protein import Protein

_MIN_SLOW_COST = 0.5

type SharedResults = dict[tuple[Callable[[str], Any], str], Any]
"""Intermediate results, by function and sequence."""


@dataclass(frozen=True)
class ElementInfo:
    name: str
    version: str
    """Must change whenever the opinion for the same sequence and organism could change."""
    description: str
    organisms: tuple[str, ...]
    compartments: tuple[str, ...]
    """The compartments that the element can score."""
    cost: float
    """Estimated core-seconds for a typical protein, used for scheduling."""
    route: Literal["built-in", "local", "remote", "upload"] = "built-in"
    measures: tuple[str, ...] = ()
    min_length: int = 1
    max_length: int | None = None
    sends_sequences_to: str | None = None
    """The host that receives the sequences, or None if they stay on this machine."""
    shared_pass: str | None = None
    """Elements with the same value run in one step and share its intermediate results."""

    @property
    def is_builtin(self) -> bool:
        return self.route == "built-in"


@dataclass
class Chunk:
    """Proteins that are processed together in one step."""

    proteins: Sequence[Protein]
    organism: str
    _shared_results: SharedResults = field(default_factory=dict, repr=False)

    @property
    def sequences(self) -> list[str]:
        return [protein.sequence for protein in self.proteins]

    def compute_shared[T](
        self,
        function: Callable[[str], T],
        batch_function: Callable[[Sequence[str]], list[T]] | None = None,
    ) -> list[T]:
        """Apply `function` to each sequence, caching the results for the other elements.

        `batch_function`, if given, computes the same for several sequences at once.
        """
        unique_sequences = dict.fromkeys(self.sequences)
        missing = [
            text for text in unique_sequences if (function, text) not in self._shared_results
        ]
        results = batch_function(missing) if batch_function else map(function, missing)
        for sequence, result in zip(missing, results, strict=True):
            self._shared_results[function, sequence] = result
        return [self._shared_results[function, sequence] for sequence in self.sequences]


class Element(Protocol):
    @property
    def info(self) -> ElementInfo: ...

    def predict(self, chunk: Chunk) -> list[Opinion]:
        """Return one opinion per protein, in order, each independent of the other proteins.

        May be called from several threads concurrently. An exception becomes a failed opinion.
        """
        ...


def has_slow_builtin(elements: Iterable[Element]) -> bool:
    """Return whether a built-in element takes seconds per protein, as in `accurate` mode."""
    return any(
        element.info.is_builtin and element.info.cost >= _MIN_SLOW_COST for element in elements
    )
