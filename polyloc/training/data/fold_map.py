"""The one fold map on which every published data set lies."""

import zlib
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from scipy.cluster.hierarchy import DisjointSet

from polyloc.integration.opinion_table import FOLD_COUNT
from polyloc.training.data.diamond import EXHAUSTIVE, SENSITIVE, DiamondHit, run_diamond
from polyloc.training.stage_cache import StageCache


@dataclass(frozen=True)
class FoldMap:
    fold_by_sequence: dict[str, int]
    homologue_folds: dict[str, frozenset[int]]
    """By sequence: its own fold, and each fold that is scored on a close homologue of it."""
    test_homologues: frozenset[str]
    """Close homologues of the test set."""
    ambiguous_sequences: frozenset[str]
    """Close homologues of the benchmark's proteins in a fold other than their own."""
    novel_sequences: frozenset[str]
    """The unscored sequences without a close homologue in any scored set."""


def build_fold_map(
    swissprot_folds: Mapping[str, int],
    benchmark_folds: Mapping[str, int],
    scored_sequences: Collection[str],
    unscored_sequences: Collection[str],
    test_sequences: Collection[str],
    stage_cache: StageCache,
) -> FoldMap:
    """Extend the published folds, which are by sequence, to the other sequences.

    A sequence joins its nearest homologue with a published fold, or else its own cluster.
    Cross-validated figures are reported on `scored_sequences`, but not on `unscored_sequences`.
    """
    folds = {**swissprot_folds, **benchmark_folds}
    published = sorted(folds)
    scored = sorted({*scored_sequences} - folds.keys())
    unscored = sorted({*unscored_sequences} - {*scored} - folds.keys())
    hits = run_diamond(scored + unscored, published + scored, SENSITIVE, stage_cache)
    test_hits = run_diamond(
        [*sorted(benchmark_folds), *test_sequences],
        published + scored + unscored,
        EXHAUSTIVE,
        stage_cache,
    )

    benchmark_homologue_folds = defaultdict(set)
    for sequence, fold in benchmark_folds.items():
        for target in _get_close_targets(test_hits[sequence]) - benchmark_folds.keys():
            benchmark_homologue_folds[target].add(fold)
    for sequence, homologue_folds in benchmark_homologue_folds.items():
        folds.setdefault(sequence, min(homologue_folds))
    published_set = set(published)
    for sequence, sequence_hits in hits.items():
        if nearest := next((hit for hit in sequence_hits if hit.target in published_set), None):
            folds.setdefault(sequence, folds[nearest.target])
    folds |= _assign_clusters([sequence for sequence in hits if sequence not in folds], hits, folds)

    return FoldMap(
        folds,
        {
            sequence: frozenset(
                {fold, *benchmark_homologue_folds.get(sequence, ())}
                | {folds[target] for target in _get_close_targets(hits.get(sequence, []))}
            )
            for sequence, fold in folds.items()
        },
        frozenset(test_sequences).union(
            *(_get_close_targets(test_hits[sequence]) for sequence in test_sequences)
        ),
        frozenset(
            sequence
            for sequence, homologue_folds in benchmark_homologue_folds.items()
            if homologue_folds != {folds[sequence]}
        ),
        frozenset(sequence for sequence in unscored if not _get_close_targets(hits[sequence])),
    )


def _assign_clusters(
    sequences: list[str], hits: Mapping[str, list[DiamondHit]], folds: Mapping[str, int]
) -> dict[str, int]:
    """Give each cluster of close homologues the fold of its best hit, or else a hashed one."""
    clusters = DisjointSet(sequences)
    for sequence in sequences:
        for target in _get_close_targets(hits[sequence]):
            if target not in folds:
                clusters.merge(sequence, target)
    cluster_folds: dict[str, int] = {}
    for cluster in clusters.subsets():
        links = [hit for member in cluster for hit in hits[member] if hit.target in folds]
        hashed_fold = zlib.crc32(min(cluster).encode()) % FOLD_COUNT
        cluster_folds |= dict.fromkeys(cluster, folds[max(links).target] if links else hashed_fold)
    return cluster_folds


def _get_close_targets(hits: list[DiamondHit]) -> set[str]:
    return {hit.target for hit in hits if hit.is_close}
