"""Array type aliases, and conversions between probabilities and log-odds."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type BoolArray = NDArray[np.bool_]
type UInt8Array = NDArray[np.uint8]
type IndexArray = NDArray[np.intp]
type Float32Array = NDArray[np.float32]
type Float64Array = NDArray[np.float64]
type FloatArray = NDArray[np.floating]
type NamedArrays = Mapping[str, NDArray[Any]]

_PROBABILITY_EPSILON = 1e-4


def logit(probability: ArrayLike) -> Float64Array:
    """Convert probabilities to log-odds, clipping them so that 0 and 1 stay finite."""
    floored = np.maximum(np.asarray(probability, dtype=np.float64), _PROBABILITY_EPSILON)
    clipped: Float64Array = np.minimum(floored, 1 - _PROBABILITY_EPSILON)
    return np.log(clipped / (1 - clipped))


def sigmoid(log_odds: ArrayLike) -> Float64Array:
    """Convert log-odds to probabilities without overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * np.asarray(log_odds, dtype=np.float64))


def shift_log_odds(probabilities: Float64Array, shifts: Float64Array) -> Float64Array:
    """Add `shifts` to the log-odds of `probabilities`. 0 and 1 are unchanged."""
    scaled: Float64Array = probabilities * np.exp(shifts)
    return scaled / (1 - probabilities + scaled)


def softmax(logits: ArrayLike) -> Float64Array:
    """Convert logits to probabilities that sum to 1 along the last axis."""
    values = np.asarray(logits, dtype=np.float64)
    exponentials = np.exp(values - values.max(axis=-1, keepdims=True))
    probabilities: Float64Array = exponentials / exponentials.sum(axis=-1, keepdims=True)
    return probabilities
