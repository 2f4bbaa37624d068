"""Cross-validated metrics, from the out-of-fold opinions that a model stores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polyloc.core.arrays import BoolArray, Float64Array
from polyloc.elements.protocol import ElementInfo
from polyloc.evaluation.metrics import (
    compute_calibration_error,
    compute_mcc,
    compute_summary_metrics,
)
from polyloc.integration.calibration import Scorer
from polyloc.integration.methods.ensemble import Ensemble
from polyloc.integration.opinion_table import FOLD_COUNT, HeldOutSet
from polyloc.integration.thresholds import (
    SCORE_DECIMALS,
    build_compartment_mask,
    call_compartments,
    choose_thresholds,
)
from polyloc.proteins.organisms import ORGANISMS

type MetricTables = dict[str, Any]
"""Keyed by table title, then row, then column."""


@dataclass(frozen=True)
class CrossValidationResult:
    """Each protein's scores and calls, from a predictor fitted without that protein's fold."""

    held_out: HeldOutSet
    scores: Float64Array
    calls: BoolArray

    def select_rows(self, rows: NDArray[Any]) -> CrossValidationResult:
        return CrossValidationResult(
            self.held_out.select_rows(rows), self.scores[rows], self.calls[rows]
        )

    def compute_summary(self) -> dict[str, float]:
        """Return the mean of each summary metric over the folds."""
        summaries = [compute_summary_metrics(*fold) for fold in self._split_folds()]
        return {
            name: float(np.mean([summary[name] for summary in summaries])) for name in summaries[0]
        }

    def compute_mcc(self) -> Float64Array:
        """Return each compartment's mean MCC over the folds."""
        mean_mcc: Float64Array = np.mean([compute_mcc(*fold) for fold in self._split_folds()], 0)
        return mean_mcc

    def _split_folds(self) -> list[tuple[BoolArray, BoolArray]]:
        """Return the labels and calls of each fold."""
        masks = (self.held_out.folds == fold for fold in np.unique(self.held_out.folds))
        return [(self.held_out.labels[mask], self.calls[mask]) for mask in masks]


def cross_validate(
    scorer: Scorer, organism: str | None = None, held_out: HeldOutSet | None = None
) -> CrossValidationResult:
    """Score `held_out` (default: the scorer's), as `organism` or else as each protein's own."""
    held_out = held_out or scorer.held_out
    if organism:
        held_out = replace(held_out, table=held_out.table.replace_organism(organism))
    scores = scorer.score_out_of_fold(held_out)
    compartment_mask = build_compartment_mask(held_out.table.organisms, scorer.compartments)
    organism_specified = organism is None or ORGANISMS[organism].domain != organism
    fold_thresholds = np.array(
        [scorer.compute_thresholds(organism_specified, fold) for fold in range(FOLD_COUNT)]
    )
    calls = call_compartments(
        scores,
        fold_thresholds[held_out.folds],
        compartment_mask,
        scorer.integrator.scores_are_ranks,
    )
    return CrossValidationResult(held_out, scores, calls)


def cross_validate_elements(
    held_out: HeldOutSet, ensemble: Ensemble
) -> dict[str, CrossValidationResult]:
    """Call compartments from each member's own scores, with thresholds from the other folds.

    A member that abstains calls nothing. A member that supports only some compartments also calls
    nothing if no score reaches its threshold, since the protein may be in another compartment.
    """
    member_scores = ensemble.extract_scores(held_out.table).scores
    training_masks = [held_out.folds != fold for fold in range(FOLD_COUNT)]
    results = {}
    for index, name in enumerate(ensemble.member_names):
        is_scored = ~np.isnan(member_scores[:, index])
        scores = np.fmax(member_scores[:, index], 0).astype(np.float64).round(SCORE_DECIMALS)
        fold_thresholds = np.array(
            [choose_thresholds(scores[mask], held_out.labels[mask]) for mask in training_masks]
        )
        thresholds = fold_thresholds[held_out.folds]
        if ensemble.support_mask[index].all():
            calls = call_compartments(scores, thresholds, is_scored)
        else:
            calls = scores >= thresholds
        results[name] = CrossValidationResult(held_out, scores, calls & is_scored)
    return results


def compute_metric_tables(
    scorer: Scorer, element_infos: Sequence[ElementInfo], default_organism: str
) -> MetricTables:
    """Cross-validate `scorer` overall, by organism, by compartment and without each element."""
    result = cross_validate(scorer)
    organisms = scorer.held_out.table.organisms
    compartment_metrics = {
        "mcc": result.compute_mcc(),
        "calibration_error": compute_calibration_error(result.held_out.labels, result.scores),
    }
    overall = {"organism stated": result.compute_summary()}
    if ORGANISMS[default_organism].domain == default_organism:
        overall["organism not stated"] = cross_validate(scorer, default_organism).compute_summary()
    ensemble = Ensemble.from_infos(scorer.compartments, element_infos)
    element_results = cross_validate_elements(scorer.held_out, ensemble) if element_infos else {}
    return {
        "overall": overall,
        "by organism": {
            str(organism): result.select_rows(organisms == organism).compute_summary()
            for organism in np.unique(organisms)
        },
        "each element alone": {
            name: element_result.compute_summary()
            for name, element_result in element_results.items()
        },
        "with one element failed": {
            name: cross_validate(scorer.mark_failed([name])).compute_summary()
            for name in ensemble.member_names
        },
        "by compartment": {
            name: {metric: float(values[column]) for metric, values in compartment_metrics.items()}
            for column, name in enumerate(scorer.compartments)
        },
    }
