"""The result of fitting an element, and the input to fitting an integrator."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from polyloc.elements.protocol import ElementInfo
from polyloc.integration.opinion_table import OpinionBlock
from polyloc.training.stage_cache import compute_fingerprint


@dataclass(frozen=True)
class FittedElement:
    info: ElementInfo
    directory: Path | None
    """The element's files; None for an external element."""
    held_out_opinions: OpinionBlock
    """Out-of-fold opinions, one row for each of `Corpus.held_out_examples`.

    An element that was loaded from a model lacks the last rows, those of the test fragments.
    """
    random_opinions: OpinionBlock
    """Opinions of the random null sequences."""

    @cached_property
    def fingerprint(self) -> str:
        """Hash of all that an integrator reads from this element."""
        blocks = self.held_out_opinions, self.random_opinions
        digests = (hashlib.sha256(block.tobytes()).hexdigest() for block in blocks)
        return compute_fingerprint([self.info, *digests])
