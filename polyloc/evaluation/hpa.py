"""Evaluates a model on the Human Protein Atlas (HPA) test set, against DeepLoc's predictions."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from polyloc.api import predict
from polyloc.core.arrays import BoolArray
from polyloc.errors import InputError
from polyloc.evaluation.bootstrap import compute_bootstrap_summary
from polyloc.evaluation.cross_validation import MetricTables
from polyloc.evaluation.data_files import DEEPLOC_COLUMNS, parse_deeploc_locations, read_csv_rows
from polyloc.evaluation.metrics import ConfusionCounts, compute_mcc, compute_summary_metrics
from polyloc.evaluation.statistics_validation import SIGNIFICANCE_LEVEL
from polyloc.model.loader import Model

HPA_COMPARTMENTS = (
    "cytoplasm",
    "nucleus",
    "cell_membrane",
    "mitochondrion",
    "endoplasmic_reticulum",
    "golgi",
)
_ORGANISM = "animal"
_RESAMPLE_COUNT = 2000


@dataclass(frozen=True)
class HpaProtein:
    accession: str
    sequence: str
    locations: frozenset[str]


def load_hpa(data_directory: Path) -> list[HpaProtein]:
    return [
        HpaProtein(row["sid"], row["fasta"], parse_deeploc_locations(row))
        for row in read_csv_rows(data_directory / "eukaryotes/hpa_testset.csv")
    ]


def encode_locations(locations: Iterable[Collection[str]]) -> BoolArray:
    """Encode each protein's compartments as a row with the columns `HPA_COMPARTMENTS`."""
    return np.array([[name in names for name in HPA_COMPARTMENTS] for names in locations])


def load_deeploc_calls(data_directory: Path, proteins: Sequence[HpaProtein]) -> BoolArray:
    """Load DeepLoc 2.0's recorded calls, in the order of `proteins`."""
    locations_by_accession = {
        row["Protein_ID"]: [DEEPLOC_COLUMNS[label] for label in row["Localizations"].split("|")]
        for row in read_csv_rows(data_directory / "eukaryotes/hpa_deeploc2_accurate.csv")
    }
    return encode_locations(locations_by_accession[protein.accession] for protein in proteins)


def evaluate_on_hpa(model: Model, mode: str, data_directory: Path) -> MetricTables:
    """Predict the test set, and return its metrics beside DeepLoc's."""
    is_supported = _ORGANISM in model.organisms and {*HPA_COMPARTMENTS}.issubset(
        model.get_domain(_ORGANISM).entry.compartments
    )
    if not is_supported:
        raise InputError(
            f"The HPA test set needs a model for the organism {_ORGANISM} with the compartments "
            f"{', '.join(HPA_COMPARTMENTS)}, which {model.manifest.name!r} is not. Omit --data."
        )
    proteins = load_hpa(data_directory)
    named_sequences = [(protein.accession, protein.sequence) for protein in proteins]
    predictions = predict(named_sequences, _ORGANISM, mode=mode, model=model.directory)

    labels = encode_locations(protein.locations for protein in proteins)
    calls = encode_locations(prediction.locations for prediction in predictions)
    deeploc_calls = load_deeploc_calls(data_directory, proteins)
    p_values = np.array(
        [[prediction.p_values[name] for name in HPA_COMPARTMENTS] for prediction in predictions]
    )
    error_rates = ConfusionCounts.from_calls(labels, p_values < SIGNIFICANCE_LEVEL).fpr
    return {
        "HPA": {
            "polyloc": compute_summary_metrics(labels, calls),
            "DeepLoc 2.0 Accurate": compute_summary_metrics(labels, deeploc_calls),
        },
        "HPA, polyloc less DeepLoc (paired bootstrap)": compute_paired_differences(
            labels, calls, deeploc_calls
        ),
        "HPA by compartment": {
            name: {"mcc": float(mcc), "negatives_with_small_p": float(error_rate)}
            for name, mcc, error_rate in zip(
                HPA_COMPARTMENTS, compute_mcc(labels, calls), error_rates, strict=True
            )
        },
    }


def compute_paired_differences(
    labels: BoolArray, calls: BoolArray, baseline_calls: BoolArray
) -> dict[str, dict[str, float]]:
    """Return the bootstrap median and 95% interval of each summary metric minus the baseline's."""
    protein_count = len(labels)
    samples = np.random.default_rng(0).integers(protein_count, size=(_RESAMPLE_COUNT, len(labels)))
    weights = np.array([np.bincount(rows, minlength=protein_count) for rows in samples], float)
    baseline_metrics = compute_bootstrap_summary(labels, baseline_calls, weights)
    differences = {}
    for name, values in compute_bootstrap_summary(labels, calls, weights).items():
        low, median, high = np.percentile(values - baseline_metrics[name], [2.5, 50, 97.5])
        differences[name] = {"median": float(median), "2.5%": float(low), "97.5%": float(high)}
    return differences
