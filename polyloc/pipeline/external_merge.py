"""Applies a model's fitted merge to one protein's external opinions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from polyloc.core.arrays import Float64Array
from polyloc.elements.opinion import Opinion
from polyloc.integration.fitted_merge import FEATURE_BLOCK, FEATURE_TOOLS, FittedMerge, MergeInputs
from polyloc.integration.tool_calls import (
    FEATURE_ELEMENTS,
    call_measured_features,
    call_tool_features,
    encode_location_opinion,
)


@dataclass(frozen=True)
class MergeResult:
    scores: Float64Array
    inputs: MergeInputs
    unfitted_opinions: dict[str, Opinion]
    """By element name, the given opinions that the merge could not read."""


def apply_fitted_merge(
    merge: FittedMerge | None,
    scores: Float64Array,
    compartments: Sequence[str],
    opinions: Mapping[str, Opinion],
    external_names: Iterable[str],
) -> MergeResult:
    """Merge the `opinions` of `external_names` into the built-in `scores`, without rounding."""
    given_opinions = {
        name: opinions[name] for name in external_names if opinions[name].state == "given"
    }
    if merge is None:
        return MergeResult(scores, MergeInputs(), given_opinions)
    blocks, feature_calls, unfitted_opinions = {}, [], {}
    for name, opinion in given_opinions.items():
        if name in FEATURE_TOOLS and not opinion.scores:
            feature_calls.append(call_tool_features(opinion))
        elif (
            name in merge.location_tools
            and (row := encode_location_opinion(name, opinion, compartments)) is not None
        ):
            blocks[name] = row[np.newaxis]
        else:
            unfitted_opinions[name] = opinion
    if feature_calls:
        builtin_measures = {
            measure: value
            for name in FEATURE_ELEMENTS
            for measure, value in opinions[name].measures.items()
        }
        mean_calls = np.ma.masked_invalid([feature_calls]).mean(axis=1).filled(np.nan)
        blocks[FEATURE_BLOCK] = mean_calls - call_measured_features(builtin_measures)
    merged_scores = merge.merge_scores(scores[np.newaxis], blocks)[0]
    return MergeResult(merged_scores, MergeInputs.from_blocks(blocks), unfitted_opinions)
