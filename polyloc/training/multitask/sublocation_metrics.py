"""Cross-validated metrics of the sub-locations, each given its compartment."""

from collections.abc import Collection

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

from polyloc.elements.builtin.sublocations import is_sublocation_called
from polyloc.proteins.sublocations import PARTITIONED_COMPARTMENTS, SUBLOCATIONS
from polyloc.training.multitask.examples import encode_sublocations
from polyloc.training.multitask.fitted_network import FittedNetwork
from polyloc.training.multitask.schema import UNLABELED

_MIN_REPORTED_F1 = 0.5

type _Table = dict[str, dict[str, float]]
type _Labels = np.typing.NDArray[np.int_]
type _Logits = list[dict[str, float]]


def evaluate_sublocations(labels: _Labels, logits: _Logits) -> dict[str, _Table]:
    """Return the tables of every sub-location's metrics, and of the first one reported."""
    metrics = _compute_call_metrics(labels, logits)
    return {
        "sub-locations": metrics,
        "first sub-location": _compute_top_accuracy(labels, logits, _select_reported(metrics)),
    }


def measure_reported_precisions(labels: _Labels, logits: _Logits) -> _Table:
    """Return an element's setting: the precision of each sub-location with a high enough F1."""
    return _select_reported(_compute_call_metrics(labels, logits))


def _select_reported(metrics: _Table) -> _Table:
    return {
        name: {"precision": round(row["precision"], 2)}
        for name, row in metrics.items()
        if row["f1"] >= _MIN_REPORTED_F1
    }


def _compute_call_metrics(labels: _Labels, logits: _Logits) -> _Table:
    metrics = {}
    for column, name in enumerate(SUBLOCATIONS):
        rows = np.flatnonzero(labels[:, column] != UNLABELED)
        if positive_count := int(labels[rows, column].sum()):
            calls = [is_sublocation_called(name, logits[row]) for row in rows]
            precision, recall, f1, _ = precision_recall_fscore_support(
                labels[rows, column] == 1, calls, average="binary", zero_division=0
            )
            metrics[name] = {
                "proteins": positive_count,
                "precision": float(precision),
                "recall": float(recall),
                "f1": float(f1),
            }
    return metrics


def _compute_top_accuracy(
    labels: _Labels, logits: _Logits, reported_names: Collection[str]
) -> _Table:
    """Return, by partitioned compartment, how often the first reported sub-location is right.

    A protein for which none is reported counts as wrong.
    """
    columns = {name: column for column, name in enumerate(SUBLOCATIONS)}
    metrics = {}
    for compartment in sorted(PARTITIONED_COMPARTMENTS):
        names = [name for name, entry in SUBLOCATIONS.items() if entry.compartment == compartment]
        is_right = []
        for row in np.flatnonzero(labels[:, columns[names[0]]] != UNLABELED):
            calls = [
                name
                for name in names
                if name in reported_names and is_sublocation_called(name, logits[row])
            ]
            top = max(calls, key=logits[row].__getitem__, default=None)
            is_right.append(top is not None and labels[row, columns[top]] == 1)
        if is_right:
            metrics[compartment] = {"proteins": len(is_right), "right": float(np.mean(is_right))}
    return metrics


def collect_held_out(network: FittedNetwork) -> tuple[_Labels, _Logits]:
    """Return the labels and logits of the sub-located proteins that have out-of-fold outputs."""
    protein_by_sequence = {protein.sequence: protein for protein in network.trainer.data.uniloc}
    proteins = [
        protein for sequence, protein in protein_by_sequence.items() if network.has_output(sequence)
    ]
    labels = [encode_sublocations(protein.locations, protein.sublocations) for protein in proteins]
    outputs = (network.predict_sequence(protein.sequence) for protein in proteins)
    return np.array(labels), [dict(output.logits["sublocation"]) for output in outputs]
