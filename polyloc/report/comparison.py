"""Differences in sequence and prediction between the proteins of the comparison page."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import combinations
from typing import NamedTuple

from polyloc.core.text import format_count, join_words
from polyloc.prediction import Prediction
from polyloc.report.formatting import (
    decapitalize_label,
    format_compartment,
    format_compartments,
    format_range,
    format_score,
)
from polyloc.report.sequence_track import find_omitted_ranges
from polyloc.report.summary_text import describe_sorting_signals

_MIN_MATCH_LENGTH = 8
_MAX_MATCHED_SEQUENCE_LENGTH = 3_000
_MAX_EDIT_COUNT = 10
# Scores closer than this may fall on opposite sides of a threshold by chance.
_MIN_MEANINGFUL_SCORE_RANGE = 0.15


@dataclass(frozen=True)
class SequenceDifference:
    description: str
    changed_ranges: list[tuple[int, int]]
    """The 1-based, inclusive ranges of the variant that differ from the reference."""


class ComparisonSummary(NamedTuple):
    headline: str
    detail: str


def compare_sequences(reference: str, variant: str) -> SequenceDifference:
    """Describe the edits that turn `reference` into `variant`."""
    if reference == variant:
        return SequenceDifference("The same sequence as the first.", [])
    edits = list(_find_edits(reference, variant))
    unchanged_count = len(reference) - sum(len(removed) for removed, _ in edits)
    if unchanged_count < _MIN_MATCH_LENGTH or len(edits) > _MAX_EDIT_COUNT:
        return SequenceDifference("Differs from the first in many places.", [])
    description = join_words(_describe_edit(reference, variant, *edit) for edit in edits)
    inserted_ranges = [(inserted.start + 1, inserted.stop) for _, inserted in edits if inserted]
    deletion_sites = [(max(inserted.start, 1),) * 2 for _, inserted in edits if not inserted]
    return SequenceDifference(
        f"Against the first: {description}.", inserted_ranges + deletion_sites
    )


def has_identical_encoder_inputs(predictions: Sequence[Prediction]) -> bool:
    """Return whether two of the proteins differ only in residues that the encoder omitted."""
    return any(
        first.protein.sequence != second.protein.sequence
        and _get_encoder_input(first) == _get_encoder_input(second)
        for first, second in combinations(predictions, 2)
    )


def compute_score_range(predictions: Sequence[Prediction], compartment: str) -> float:
    """Return the maximum minus the minimum score, each truncated as it is displayed."""
    scores = [float(format_score(prediction.scores[compartment])) for prediction in predictions]
    return max(scores) - min(scores)


def summarize_comparison(predictions: Sequence[Prediction]) -> ComparisonSummary:
    """State whether the calls differ, and which compartment's scores differ most."""
    calls = [set(prediction.locations) for prediction in predictions]
    unshared_calls = _find_unshared_items(calls)
    compartment, score_range = _find_widest_score_range(predictions, predictions[0].scores)
    detail = f"Scores differ most for {compartment}, by {score_range:.2f}."
    if not unshared_calls:
        signals = [set(describe_sorting_signals(prediction)) for prediction in predictions]
        if unshared_signals := _find_unshared_items(signals):
            return ComparisonSummary(
                "The same call, but different sorting signals",
                f"Only some have {join_words(unshared_signals)}. That can change where a protein "
                f"goes, even if the rest of the sequence keeps the call. {detail}",
            )
        return ComparisonSummary(
            f"Predicted to go to the same place: {format_compartments(predictions[0].locations)}",
            detail if score_range >= 0.005 else "Their scores are all but equal.",
        )
    compartment, call_range = _find_widest_score_range(predictions, unshared_calls)
    if call_range < score_range:
        detail += f" Among the differing calls, most for {compartment}, by {call_range:.2f}."
    if call_range < _MIN_MEANINGFUL_SCORE_RANGE:
        return ComparisonSummary(
            "The calls differ, but the scores are close", f"{detail} That is weak evidence."
        )
    if any(prediction.weak for prediction in predictions):
        detail += " At least one of the calls is weak."
    return ComparisonSummary("Predicted to go to different places", detail)


def _find_widest_score_range(
    predictions: Sequence[Prediction], compartments: Iterable[str]
) -> tuple[str, float]:
    """Return the label of the compartment whose scores differ most, and their range."""
    name = max(compartments, key=lambda name: compute_score_range(predictions, name))
    score_range = round(compute_score_range(predictions, name), 2)
    return decapitalize_label(format_compartment(name)), score_range


def _find_unshared_items(item_sets: Sequence[set[str]]) -> list[str]:
    """Return, sorted, the items that are in some but not all of `item_sets`."""
    return sorted(set.union(*item_sets) - set.intersection(*item_sets))


def _get_encoder_input(prediction: Prediction) -> str:
    sequence = prediction.protein.sequence
    for start, end in sorted(find_omitted_ranges(prediction), reverse=True):
        sequence = sequence[: start - 1] + sequence[end:]
    return sequence


def _find_edits(reference: str, variant: str) -> Iterator[tuple[range, range]]:
    """Yield the 0-based ranges (removed from `reference`, inserted in `variant`) of each edit."""
    if len(reference) == len(variant):
        substitutions = [
            range(index, index + 1)
            for index, residue in enumerate(reference)
            if residue != variant[index]
        ]
        if len(substitutions) <= _MAX_EDIT_COUNT:
            yield from ((substitution, substitution) for substitution in substitutions)
            return
    prefix_length = _measure_common_prefix(reference, variant)
    reference, variant = reference[prefix_length:], variant[prefix_length:]
    suffix_length = _measure_common_prefix(reference[::-1], variant[::-1])
    reference = reference[: len(reference) - suffix_length]
    variant = variant[: len(variant) - suffix_length]

    blocks = [*_find_matching_blocks(reference, variant), (len(reference), len(variant), 0)]
    reference_index = variant_index = 0
    for reference_start, variant_start, length in blocks:
        # Blocks are matched as k-mers, so a block can overlap the previous one.
        overlap = max(reference_index - reference_start, variant_index - variant_start, 0)
        if overlap > length:
            continue
        removed = range(prefix_length + reference_index, prefix_length + reference_start + overlap)
        inserted = range(prefix_length + variant_index, prefix_length + variant_start + overlap)
        if removed or inserted:
            yield removed, inserted
        reference_index, variant_index = reference_start + length, variant_start + length


def _measure_common_prefix(first: str, second: str) -> int:
    length = min(len(first), len(second))
    return next((index for index in range(length) if first[index] != second[index]), length)


def _find_matching_blocks(reference: str, variant: str) -> list[tuple[int, int, int]]:
    """Return (reference start, variant start, length) of matches of `_MIN_MATCH_LENGTH` or more."""
    if max(len(reference), len(variant)) > _MAX_MATCHED_SEQUENCE_LENGTH:
        return []
    matcher = SequenceMatcher(None, _split_kmers(reference), _split_kmers(variant))
    return [
        (reference_start, variant_start, kmer_count + _MIN_MATCH_LENGTH - 1)
        for reference_start, variant_start, kmer_count in matcher.get_matching_blocks()
        if kmer_count
    ]


def _split_kmers(sequence: str) -> list[str]:
    kmer_count = len(sequence) - _MIN_MATCH_LENGTH + 1
    return [sequence[start : start + _MIN_MATCH_LENGTH] for start in range(kmer_count)]


def _describe_edit(reference: str, variant: str, removed: range, inserted: range) -> str:
    if len(removed) == len(inserted) == 1:
        return f"{reference[removed.start]}{removed.stop}{variant[inserted.start]}"
    inserted_text = format_count(len(inserted), "residue")
    if not removed:
        position_text = f"after {removed.start:,}" if removed.start else "in front"
        return f"{inserted_text} added {position_text}"
    removed_text = format_range(removed.start + 1, removed.stop)
    return f"{removed_text} replaced by {inserted_text}" if inserted else f"{removed_text} missing"
