"""Decides from per-protein likelihoods which organism groups a sample of proteins contains.

A likelihood array has one row per protein, and one column per item of `CLASSES` or `KINGDOMS`.
"""

from collections.abc import Collection
from itertools import chain, combinations

import numpy as np

from polyloc.core.arrays import Float64Array, softmax
from polyloc.proteins.organisms import PROKARYOTES

CLASSES = ("eukaryote", *PROKARYOTES)
KINGDOMS = ("animal", "plant", "fungus", "eukaryote")
"""The last stands for the other eukaryotes."""

_CLASS_PRIORS = np.array([0.6, 0.2, 0.14, 0.06])
_KINGDOM_PRIORS = np.array([0.4, 0.25, 0.25, 0.1])
_PEPTIDE_EUKARYOTE_ODDS = 50
_STATED_KINGDOM_ODDS = 1000
_MIN_KINGDOM_PROBABILITY = 0.95
_MIN_KINGDOM_SHARE = 0.75
# The fraction of proteins whose scores are taken to be noise. It bounds the weight of each one.
_OUTLIER_RATE = 0.02
# The log-likelihood that a further class must add. The second term absorbs a species' own bias.
_MIN_GAIN = 4.0
_MIN_GAIN_PER_PROTEIN = 0.05
_COARSE_GAIN_FACTOR = 2
_MIN_SHARE = 0.03
_EM_ITERATION_COUNT = 40

EUKARYOTE_LIKELIHOODS = (1 - _OUTLIER_RATE) * np.eye(len(CLASSES))[0] + _OUTLIER_RATE / len(CLASSES)
"""The row of a protein that is known to be eukaryotic."""


def convert_logits(logits: Float64Array) -> Float64Array:
    """Return likelihoods that sum to 1 in each row."""
    noise_likelihood: float = _OUTLIER_RATE / logits.shape[1]
    return (1 - _OUTLIER_RATE) * softmax(logits) + noise_likelihood


def compute_domain_log_odds(logits: Float64Array) -> Float64Array:
    """Return each row's log-likelihood ratio of eukaryotes to prokaryotes."""
    log_shares = np.log(_CLASS_PRIORS[1:] / _CLASS_PRIORS[1:].sum())
    log_odds: Float64Array = logits[:, 0] - np.logaddexp.reduce(logits[:, 1:] + log_shares, axis=1)
    return log_odds


def discount_peptides(likelihoods: Float64Array) -> Float64Array:
    """Reduce short sequences, whose errors are shared, to one row that favours eukaryotes."""
    logits = np.log(likelihoods).mean(0, keepdims=True)
    logits[:, 0] += np.log(_PEPTIDE_EUKARYOTE_ODDS)
    return softmax(logits)


def compute_class_probabilities(likelihoods: Float64Array) -> dict[str, float]:
    """Return the posterior probability of each class, given that all proteins are of one."""
    probabilities = softmax(np.log(likelihoods).sum(0) + np.log(_CLASS_PRIORS))
    return dict(zip(CLASSES, probabilities.tolist(), strict=True))


def compute_mixture_support(
    likelihoods: Float64Array, stated_classes: Collection[str], is_coarse: bool = False
) -> float:
    """Return the gain of the best mixture, relative to the gain required: 1 or more accepts it.

    The null hypothesis is any mixture of `stated_classes` or, without those, the best one class.
    If `is_coarse`, a null hypothesis with one prokaryotic class includes all of them.
    """
    required_gain = _MIN_GAIN + _MIN_GAIN_PER_PROTEIN * len(likelihoods)
    null_columns = [index for index, name in enumerate(CLASSES) if name in stated_classes]
    null_columns = null_columns or [int(np.log(likelihoods).sum(0).argmax())]
    required_gain *= _COARSE_GAIN_FACTOR if is_coarse else 1
    if is_coarse and any(null_columns):
        null_columns = sorted({*null_columns, *range(1, len(CLASSES))})
    other_columns = [index for index in range(len(CLASSES)) if index not in null_columns]
    _, null_fit = _fit_shares(likelihoods[:, null_columns])
    subsets = chain.from_iterable(combinations(other_columns, size) for size in (1, 2, 3))
    supports = (
        # Each class after the first added one needs only the constant part of the gain.
        (_fit_shares(likelihoods[:, [*null_columns, *columns]])[1] - null_fit)
        / (required_gain + _MIN_GAIN / 2 * (len(columns) - 1))
        for columns in subsets
    )
    return max(supports, default=0.0)


def estimate_shares(likelihoods: Float64Array, classes: Collection[str]) -> dict[str, float]:
    """Return the fraction of the proteins in each of `classes`, omitting negligible ones."""
    names = [name for name in CLASSES if name in classes]
    shares, _ = _fit_shares(likelihoods[:, [CLASSES.index(name) for name in names]])
    pairs = zip(names, shares.tolist(), strict=True)
    return {name: share for name, share in pairs if share >= _MIN_SHARE}


def choose_kingdom(
    likelihoods: Float64Array, weights: Float64Array, stated_kingdom: str | None
) -> str:
    """Return the kingdom of the proteins; if in doubt, `stated_kingdom` or else "eukaryote".

    `weights` holds each protein's probability of being eukaryotic.
    """
    priors = _KINGDOM_PRIORS * np.where(
        np.array(KINGDOMS) == stated_kingdom, _STATED_KINGDOM_ODDS, 1
    )
    probabilities = softmax(weights @ np.log(likelihoods) + np.log(priors))
    index = int(probabilities.argmax())
    # A protist, or a mixture of kingdoms, has a best kingdom too, but a small share of it.
    shares, _ = _fit_shares(likelihoods[weights >= min(0.5, weights.max())])
    if probabilities[index] >= _MIN_KINGDOM_PROBABILITY and shares[index] >= _MIN_KINGDOM_SHARE:
        return KINGDOMS[index]
    return stated_kingdom or "eukaryote"


def _fit_shares(likelihoods: Float64Array) -> tuple[Float64Array, float]:
    """Return the maximum-likelihood share of each column, by EM, and the log-likelihood."""
    shares = np.full(likelihoods.shape[1], 1 / likelihoods.shape[1])
    for _ in range(_EM_ITERATION_COUNT):
        shares = shares * (likelihoods / (likelihoods @ shares)[:, np.newaxis]).mean(0)
    return shares, float(np.log(likelihoods @ shares).sum())
