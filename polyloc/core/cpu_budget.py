"""A limit on the CPU time that one thread spends on reading an untrusted input.

Limits on bytes and lines admit the largest proteome, so within them a few compressed kilobytes
could take a minute. The budget therefore grows only with the bytes sent and the proteins found.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from polyloc.core.cancellation import raise_if_cancelled
from polyloc.errors import LimitError


@dataclass
class _Budget:
    start_time: float
    min_seconds: float
    earned_seconds: float = 0


_current_budget: ContextVar[_Budget | None] = ContextVar("cpu_budget", default=None)


@contextmanager
def limit_cpu_time(min_seconds: float) -> Iterator[None]:
    """Allow this block `min_seconds` or the sum of all `extend_cpu_budget` calls, if greater."""
    token = _current_budget.set(_Budget(time.thread_time(), min_seconds))
    try:
        yield
    finally:
        _current_budget.reset(token)


@contextmanager
def exempt_from_cpu_budget() -> Iterator[None]:
    """Do not count this block, whose work must be bounded by other means."""
    budget, start_time = _current_budget.get(), time.thread_time()
    token = _current_budget.set(None)
    try:
        yield
    finally:
        _current_budget.reset(token)
        if budget:
            budget.start_time += time.thread_time() - start_time


def extend_cpu_budget(seconds: float) -> None:
    if budget := _current_budget.get():
        budget.earned_seconds += seconds


def check_cpu_budget() -> None:
    """Raise `LimitError` if the budget is exhausted, or `CancelledError` after a cancellation."""
    raise_if_cancelled()
    if budget := _current_budget.get():
        max_seconds = max(budget.min_seconds, budget.earned_seconds)
        if time.thread_time() - budget.start_time > max_seconds:
            raise LimitError(
                f"Reading the input took over the limit of {max_seconds:.3g} CPU seconds for its "
                "size. Remove the text that is not proteins or their results, or send it unpacked."
            )
