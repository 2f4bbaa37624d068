"""Measure whether an uploaded DeepLoc file improves polyloc on the Human Protein Atlas test set.

    python -m benchmarks.external_hpa DATA [--predictions RESULT.json]

DATA is the directory of labelled sets that docs/training.md describes. This is a test set: run the
benchmark once the model and the merge rule are final, and select nothing by its metrics.
RESULT.json is the model's saved result for the set, as `animal`; with it, no element runs again.
"""

import argparse
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import polyloc
from polyloc.core.arrays import BoolArray, Float64Array
from polyloc.elements.external.upload import read_upload
from polyloc.evaluation.hpa import (
    HPA_COMPARTMENTS,
    HpaProtein,
    encode_locations,
    load_deeploc_calls,
    load_hpa,
)
from polyloc.evaluation.metrics import compute_summary_metrics
from polyloc.model.loader import load_model
from polyloc.pipeline.builder import restore_pipeline
from polyloc.prediction import Prediction, Provenance
from polyloc.saved_result import open_saved_result

ORGANISM = "animal"
RESAMPLE_COUNT = 500


def build_score_matrix(score_rows: Iterable[Mapping[str, float]]) -> Float64Array:
    return np.array([[scores[name] for name in HPA_COMPARTMENTS] for scores in score_rows])


def compute_macro_auroc(labels: BoolArray, scores: Float64Array) -> float:
    """Average over the classes that have both positives and negatives."""
    class_mask = labels.any(axis=0) & ~labels.all(axis=0)
    return float(roc_auc_score(labels[:, class_mask], scores[:, class_mask], average="macro"))


def print_auroc_gains(labels: BoolArray, scores_by_name: Mapping[str, Float64Array]) -> None:
    print("\nGain in macro AUROC, with its 95% interval from a paired bootstrap:")
    resamples = np.random.default_rng(0).integers(len(labels), size=(RESAMPLE_COUNT, len(labels)))
    aurocs = {name: compute_macro_auroc(labels, scores) for name, scores in scores_by_name.items()}
    resampled_aurocs = {
        name: np.array([compute_macro_auroc(labels[rows], scores[rows]) for rows in resamples])
        for name, scores in scores_by_name.items()
    }
    for name in "polyloc", "DeepLoc":
        gains = resampled_aurocs["merged"] - resampled_aurocs[name]
        lower, upper = np.percentile(gains, [2.5, 97.5])
        print(f"over {name}: {aurocs['merged'] - aurocs[name]:+.3f} ({lower:+.3f} to {upper:+.3f})")


def load_predictions(
    proteins: Sequence[HpaProtein], model_directory: Path | None, result_path: Path | None
) -> tuple[Provenance, list[Prediction]]:
    """Read the built-in predictions from `result_path` or, without one, compute them."""
    if result_path is None:
        named_sequences = [(protein.accession, protein.sequence) for protein in proteins]
        result = polyloc.predict(named_sequences, ORGANISM, model=model_directory, elements=[])
        return result.provenance, list(result)
    with open_saved_result(result_path) as stream:
        prediction_by_id = {prediction.id: prediction for prediction in stream.predictions}
    return stream.provenance, [prediction_by_id[protein.accession] for protein in proteins]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path, help="default: the shipped model")
    parser.add_argument("--predictions", type=Path, help="from `polyloc predict --format json`")
    parser.add_argument("--rows", type=int, help="use only the first proteins, as a smoke test")
    arguments = parser.parse_args()

    proteins = load_hpa(arguments.data)[: arguments.rows]
    model = load_model(arguments.model)
    provenance, builtin_result = load_predictions(proteins, arguments.model, arguments.predictions)
    if (provenance.model_id, provenance.organism) != (model.id, ORGANISM):
        raise SystemExit(
            f"Expected predictions of the model {model.id} for {ORGANISM}, found those of "
            f"{provenance.model_id} for {provenance.organism}."
        )
    with (arguments.data / "eukaryotes/hpa_deeploc2_accurate.csv").open("rb") as file:
        upload = read_upload("deeploc", file, [prediction.protein for prediction in builtin_result])
    elements = (*provenance.elements, upload.info)
    pipeline = restore_pipeline(model, replace(provenance, elements=elements))
    merged_result = [
        pipeline.integrate_opinions(
            prediction.protein,
            prediction.opinions | {"deeploc": upload.get_opinion(prediction.protein.record)},
        )
        for prediction in builtin_result
    ]
    incomplete_ids = [
        prediction.id for prediction in merged_result if prediction.lacking or not prediction.scores
    ]
    if incomplete_ids:
        raise SystemExit(
            f"{len(incomplete_ids)} proteins lack an opinion, such as {incomplete_ids[0]}."
        )

    labels = encode_locations([protein.locations for protein in proteins])
    deeploc_opinions = (prediction.opinions["deeploc"] for prediction in merged_result)
    scores_by_name = {
        "polyloc": build_score_matrix(prediction.scores for prediction in builtin_result),
        "DeepLoc": build_score_matrix(opinion.scores for opinion in deeploc_opinions),
        "merged": build_score_matrix(prediction.scores for prediction in merged_result),
    }
    calls_by_name = {
        "polyloc": encode_locations([prediction.locations for prediction in builtin_result]),
        "DeepLoc": load_deeploc_calls(arguments.data, proteins),
        "merged": encode_locations([prediction.locations for prediction in merged_result]),
    }
    print(f"{len(proteins):,} proteins, {len(HPA_COMPARTMENTS)} classes, model {model.id}")
    print("\n| | Macro AUROC | Micro F1 | Macro F1 |\n|---|---|---|---|")
    for name, scores in scores_by_name.items():
        summary = compute_summary_metrics(labels, calls_by_name[name])
        metrics = compute_macro_auroc(labels, scores), summary["micro_f1"], summary["macro_f1"]
        print(f"| {name} | {' | '.join(f'{metric:.3f}' for metric in metrics)} |")
    print_auroc_gains(labels, scores_by_name)


if __name__ == "__main__":
    main()
