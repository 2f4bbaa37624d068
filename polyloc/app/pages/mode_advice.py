"""When the pages recommend the mode `accurate`, and how long they expect it to take."""

import math
from dataclasses import dataclass

from polyloc.model.loader import Model

ACCURATE_MODE = "accurate"

_MAX_RECOMMENDED_SECONDS = 60


@dataclass(frozen=True)
class ModeAdvice:
    seconds_per_protein: int
    """The nominal cost of the mode's elements, rounded up."""
    max_recommended_count: int


def build_mode_advice(model: Model, max_record_count: int) -> ModeAdvice | None:
    """Return None unless `model` has the mode and the operator has enabled it."""
    domains = (item for item in model.domains.values() if ACCURATE_MODE in item.entry.modes)
    if not (domain := next(domains, None)):
        return None
    seconds = math.ceil(sum(item.info.cost for item in domain.get_elements(ACCURATE_MODE)))
    return ModeAdvice(seconds, min(max(_MAX_RECOMMENDED_SECONDS // seconds, 1), max_record_count))
