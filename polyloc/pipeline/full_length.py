"""Rescores predictions with an encoder that embeds every residue, not only both termini."""

from collections.abc import Sequence
from dataclasses import replace

from polyloc.elements.protocol import has_slow_builtin
from polyloc.errors import PolylocError
from polyloc.model.loader import Model
from polyloc.pipeline.builder import restore_pipeline
from polyloc.pipeline.pipeline import Pipeline
from polyloc.pipeline.routing import pad_compartments
from polyloc.prediction import Prediction, Provenance

# Rescoring runs inside a web request, so its total size is bounded.
MAX_FULL_LENGTH_RESIDUES = 40_000
# The encoder of `accurate` takes 10 ms per residue.
MAX_SLOW_FULL_LENGTH_RESIDUES = 2_500


def rescore_full_length(
    model: Model, provenance: Provenance, predictions: Sequence[Prediction]
) -> list[Prediction]:
    """Rerun the built-in elements and integrate again, keeping the external opinions.

    The results have no q-values. Raises `PolylocError` if `model` did not produce `predictions`,
    if they exceed the mode's limit on residues, or if a protein cannot be scored.
    """
    if model.id != provenance.model_id:
        raise PolylocError(
            f"The model has changed since this job ran, from {provenance.model_id} to {model.id}. "
            "Run the job again."
        )
    proteins = [prediction.protein for prediction in predictions]
    residue_count = sum(len(protein.sequence) for protein in proteins)
    is_slow = has_slow_builtin(restore_pipeline(model, provenance).elements)
    max_residue_count = MAX_SLOW_FULL_LENGTH_RESIDUES if is_slow else MAX_FULL_LENGTH_RESIDUES
    if residue_count > max_residue_count:
        raise PolylocError(
            f"The proteins have {residue_count:,} residues in total, over the limit of "
            f"{max_residue_count:,} residues in the mode {provenance.mode!r}. "
            f"Compare fewer proteins{', or rerun the job in another mode' * is_slow}."
        )
    rescored = [_rescore_prediction(model, provenance, prediction) for prediction in predictions]
    if unscored := [prediction for prediction in rescored if not prediction.scores]:
        records = ", ".join(str(prediction.protein.record) for prediction in unscored)
        raise PolylocError(
            f"Full-length prediction failed for records {records}: {unscored[0].note}"
        )
    return rescored


def _rescore_prediction(model: Model, provenance: Provenance, prediction: Prediction) -> Prediction:
    pipeline = restore_pipeline(model, replace(provenance.select_group(prediction), inference=None))
    assert isinstance(pipeline, Pipeline)
    full_length_pipeline = pipeline.create_full_length_pipeline()
    columns = full_length_pipeline.run_elements(
        full_length_pipeline.builtin_elements, [prediction.protein]
    )
    opinions = prediction.opinions | {name: opinion for name, [opinion] in columns.items()}
    rescored = pipeline.integrate_opinions(prediction.protein, opinions)
    return pad_compartments(
        replace(rescored, organism=prediction.organism), provenance.compartments
    )
