"""Merges the opinions of tools without training data, by a rule that limits their effect.

docs/outside-elements.md states the rule for users.
"""

from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np

from polyloc.core.arrays import Float64Array, logit, shift_log_odds
from polyloc.elements.features import FEATURE_RULES
from polyloc.elements.opinion import Opinion
from polyloc.integration.tool_calls import call_tool_features

DEFAULT_MERGE_NOTICE = (
    "Scores and calls include outside elements by a default rule that was not fitted; "
    "p-values, q-values and precisions are those of the score without those elements."
)

# In log-odds. At 0.4, the worst tool of benchmarks/uninformative_tools.py costs 0.005 micro F1.
_MAX_SHIFT = 0.35
# Concentrates a vote on the tool's top compartments, whatever the scale of its scores.
_VOTE_EXPONENT = 4


def merge_by_default_rule(
    scores: Float64Array, compartments: Sequence[str], opinions: Iterable[Opinion]
) -> Float64Array:
    """Merge `opinions` into one protein's `scores`."""
    rows = (
        _align_thresholds(opinion, compartments)
        if opinion.scores
        else _infer_scores_from_features(opinion, scores, compartments)
        for opinion in opinions
    )
    tool_scores = [row for row in rows if not np.isnan(row).all()]
    return apply_votes(scores, np.array(tool_scores)) if tool_scores else scores


def apply_votes(scores: Float64Array, tool_scores: Float64Array) -> Float64Array:
    """Shift the log-odds of `scores` by the mean vote of the tools.

    `tool_scores` has shape (tools, *scores.shape). A vote is the compartment's share of the tool's
    weights less an equal share, and 0 where the tool's score is NaN.
    """
    weights = tool_scores**_VOTE_EXPONENT
    unassigned_scores = np.maximum(1 - np.nansum(tool_scores, axis=-1, keepdims=True), 0)
    total_weights = np.nansum(weights, axis=-1, keepdims=True) + unassigned_scores**_VOTE_EXPONENT
    votes = np.nan_to_num(weights / total_weights - 1 / scores.shape[-1])
    return shift_log_odds(scores, _MAX_SHIFT * votes.mean(axis=0))


def _align_thresholds(opinion: Opinion, compartments: Sequence[str]) -> Float64Array:
    """Return the opinion's scores, shifted so that each threshold that it states becomes 0.5."""
    thresholds = opinion.evidence.get("thresholds", {})
    return shift_log_odds(
        np.array([opinion.scores.get(name, np.nan) for name in compartments]),
        -logit([thresholds.get(name, 0.5) for name in compartments]),
    )


def _infer_scores_from_features(
    opinion: Opinion, scores: Float64Array, compartments: Sequence[str]
) -> Float64Array:
    """Normalize `scores` over the compartments that all features allow; NaN without a feature."""
    rules = list(compress(FEATURE_RULES, call_tool_features(opinion) == 1))
    allowed_scores = scores * [
        all(name in rule.compatible for rule in rules) for name in compartments
    ]
    if not (rules and allowed_scores.any()):
        return np.full(len(compartments), np.nan)
    tool_scores: Float64Array = allowed_scores / allowed_scores.sum()
    return tool_scores
