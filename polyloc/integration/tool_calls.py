"""Encodes external tools' opinions as the numbers that a merge reads.

A feature call is 1 if the feature is present, 0 if it is absent, and NaN if that is unknown. Calls
have one column for each of `FEATURE_RULES`.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from polyloc.core.arrays import Float64Array, FloatArray, logit
from polyloc.elements.features import FEATURE_RULES
from polyloc.elements.opinion import Opinion

FEATURE_ELEMENTS = ("targeting", "membrane")
"""The built-in elements whose measures hold the built-in feature calls."""

_MIN_DEEPLOC_SCORE = 0.005
# A tool without a signal peptide model reports one as a helix that ends within this many residues.
_MAX_SIGNAL_PEPTIDE_END = 60


def encode_location_opinion(
    tool: str, opinion: Opinion, compartments: Sequence[str]
) -> Float64Array | None:
    """Return one value per compartment, or None if `opinion` is unlike those of the training data.

    The values are DeepLoc 2's log-odds. For another tool they are 1 for its top compartment and
    else 0, because DeepLocPro's held-out predictions and PSORTb's terse format hold no more.
    """
    scores = np.array([opinion.scores.get(name, np.nan) for name in compartments])
    if tool == "deeploc":
        # Version 1.0, whose scores have another scale, has no thresholds.
        if "thresholds" not in opinion.evidence or np.isnan(scores).any():
            return None
        return logit(np.clip(scores, _MIN_DEEPLOC_SCORE, 1 - _MIN_DEEPLOC_SCORE))
    return np.eye(len(compartments))[np.nanargmax(scores)] if (scores > 0).any() else None


def call_measured_features(measures: Mapping[str, float | FloatArray]) -> Float64Array:
    """Return the calls that `measures` imply. Each is a scalar, or one value per protein."""
    calls = []
    for rule in FEATURE_RULES:
        values = [measures[name] for name in sorted(rule.measures & measures.keys())]
        calls.append(np.array(values, np.float64).sum(axis=0) > 0.5 if values else np.nan)
    return np.stack(np.broadcast_arrays(*calls), axis=-1, dtype=np.float64)


def call_tool_features(opinion: Opinion) -> Float64Array:
    """Return the calls of a signal or topology tool, from its features and its measures."""
    calls = call_measured_features(opinion.measures)
    for column, rule in enumerate(FEATURE_RULES):
        if features := [feature for feature in opinion.features if feature.kind in rule.kinds]:
            is_possible_signal_peptide = (
                "helix" in rule.kinds
                and "SP" not in opinion.measures
                and len(features) == 1
                and features[0].end <= _MAX_SIGNAL_PEPTIDE_END
            )
            calls[column] = np.nan if is_possible_signal_peptide else 1
    return calls
