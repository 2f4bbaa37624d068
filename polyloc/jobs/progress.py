"""A job's state and the progress of each of its elements."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import NotRequired, TypedDict

from polyloc.elements.opinion import Opinion


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED_STATES = (JobState.QUEUED, JobState.RUNNING)

MAX_SECONDS_PER_COST = 10
"""The greatest slowdown that a time estimate assumes, in wall seconds per core-second of cost."""


class ElementProgress(TypedDict):
    """Protein counts of one element. The keys are stored."""

    done: int
    """Proteins with an opinion, failed ones included."""
    failed: int
    reason: str
    """The reason of the first failure or, until one occurs, the remote service's status."""
    abstained: NotRequired[int]
    """Absent until the first abstention, and in jobs that a release up to 0.2.0 stored."""


type JobProgress = dict[str, ElementProgress]
"""Keyed by element name."""


def create_progress(element_names: Iterable[str]) -> JobProgress:
    return {name: ElementProgress(done=0, failed=0, reason="") for name in element_names}


def update_progress(
    progress: JobProgress, opinions_by_element: Mapping[str, Iterable[Opinion]]
) -> JobProgress:
    """Return a copy of `progress` that also counts `opinions_by_element`."""
    return progress | {
        name: _count_opinions(progress[name], opinions)
        for name, opinions in opinions_by_element.items()
    }


def set_remote_status(progress: JobProgress, element_name: str, status: str) -> JobProgress:
    """Return `progress` with `status` as the element's reason, unless it records a failure."""
    if progress[element_name]["failed"]:
        return progress
    return progress | {element_name: progress[element_name] | {"reason": status}}


def compute_active_seconds(interval_seconds: float, step_cost: float) -> float:
    """Return the part of the interval before a step's completion that was not downtime."""
    return min(max(interval_seconds, 0), MAX_SECONDS_PER_COST * max(step_cost, 1))


def _count_opinions(previous: ElementProgress, opinions: Iterable[Opinion]) -> ElementProgress:
    updated = previous.copy()
    if not previous["failed"]:
        updated["reason"] = ""
    for opinion in opinions:
        updated["done"] += 1
        if opinion.state == "abstained":
            updated["abstained"] = updated.get("abstained", 0) + 1
        elif opinion.state == "failed":
            updated["failed"] += 1
            updated["reason"] = updated["reason"] or opinion.reason
    return updated
