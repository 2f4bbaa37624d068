"""Cross-validated metrics for fragments and for proteins without close homologues.

They need the training sequences, so they are computed in training and stored in the manifest.
"""

from dataclasses import replace

import numpy as np

from polyloc.core.arrays import Float64Array
from polyloc.core.concurrency import map_in_threads
from polyloc.core.progress import track_progress
from polyloc.evaluation.cross_validation import MetricTables, cross_validate
from polyloc.integration.calibration import Scorer
from polyloc.integration.opinion_table import HeldOutSet, OpinionBlock, encode_opinions
from polyloc.search.sequence_database import SequenceDatabase
from polyloc.training.data.augmentation import has_test_fragment
from polyloc.training.data.corpus import Corpus
from polyloc.training.recipes.elements.base import FitContext
from polyloc.training.recipes.elements.homology import load_homology_element, search_out_of_fold
from polyloc.training.stage_cache import StageCache

_MAX_UNMASKED_IDENTITY = 0.5
# Each bin excludes its lower bound.
_IDENTITY_BINS = {
    "no hit": (-1, 0),
    "to 30%": (0, 0.3),
    "30 to 40%": (0.3, 0.4),
    "over 40%": (0.4, 1),
}
_IDENTITY_SAMPLING_STRIDE = 5


def evaluate_fragments(corpus: Corpus, fragments: HeldOutSet, scorer: Scorer) -> MetricTables:
    """Compare the test `fragments` with their full-length proteins."""
    full_length_mask = np.array(list(map(has_test_fragment, corpus.labeled_proteins)))
    unflagged_table = replace(fragments.table, fragments=np.zeros(len(fragments.table), bool))
    subsets = {
        "whole": scorer.held_out.select_rows(full_length_mask),
        "first 50 cut": fragments,
        "cut, but taken as whole": replace(fragments, table=unflagged_table),
    }
    return {
        name: cross_validate(scorer, held_out=subset).compute_summary()
        for name, subset in subsets.items()
    }


def evaluate_without_close_hits(context: FitContext, scorer: Scorer) -> dict[str, float]:
    """Cross-validate with hits above 50% identity masked in the homology stage `context`."""
    element, corpus, held_out = load_homology_element(context), context.corpus, scorer.held_out
    info, stage_cache = element.info, context.stage_cache

    def compute_masked_block() -> dict[str, OpinionBlock]:
        block = held_out.table.blocks[info.name].copy()
        identity_column = 1 + len(info.compartments) + info.measures.index("identity")
        rows = np.flatnonzero(block[:, identity_column] > _MAX_UNMASKED_IDENTITY)
        proteins = [corpus.labeled_proteins[row] for row in rows]
        opinions = search_out_of_fold(
            element, corpus, proteins, stage_cache.threads, _MAX_UNMASKED_IDENTITY
        )
        block[rows] = encode_opinions(info, opinions)
        return {info.name: block}

    masked_blocks = stage_cache.cache_arrays(
        "masked-hits", [context.directory.name], compute_masked_block
    )
    table = replace(held_out.table, blocks={**held_out.table.blocks, **masked_blocks})
    return cross_validate(scorer, held_out=replace(held_out, table=table)).compute_summary()


def evaluate_by_identity(corpus: Corpus, scorer: Scorer, stage_cache: StageCache) -> MetricTables:
    """Cross-validate every fifth protein, binned by identity to its best hit in other folds."""
    sequences = [protein.sequence for protein in corpus.labeled_proteins]
    folds = scorer.held_out.folds
    rows = np.arange(0, len(sequences), _IDENTITY_SAMPLING_STRIDE)

    def compute_identities() -> dict[str, Float64Array]:
        database = SequenceDatabase(sequences)

        def find_best_identity(row: int) -> float:
            hits = database.search(sequences[row], target_mask=folds != folds[row])
            return hits[0].compute_alignment().identity if hits else 0

        queries = track_progress(rows.tolist(), "Finding nearest training proteins")
        results = map_in_threads(find_best_identity, queries, stage_cache.threads)
        return {"identity": np.fromiter(results, np.float64)}

    arrays = stage_cache.cache_arrays("identity", [corpus.fingerprint], compute_identities)
    identities, result = arrays["identity"], cross_validate(scorer)
    metrics = {}
    for name, (lower_bound, upper_bound) in _IDENTITY_BINS.items():
        bin_rows = rows[(lower_bound < identities) & (identities <= upper_bound)]
        summary = result.select_rows(bin_rows).compute_summary() if len(bin_rows) else {}
        metrics[name] = {"proteins": len(bin_rows), **summary}
    return metrics
