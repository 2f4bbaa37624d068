"""Adds sub-locations to a `language-model` that reads the frozen encoder."""

import shutil
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from polyloc.core.arrays import Float32Array
from polyloc.elements.builtin.base import SPEC_FILE, read_element_spec
from polyloc.elements.builtin.sublocations import SUBLOCATIONS_KEY, SublocationHead, pool_embeddings
from polyloc.evaluation.cross_validation import MetricTables
from polyloc.integration.opinion_table import FOLD_COUNT
from polyloc.proteins.sublocations import SUBLOCATIONS
from polyloc.training.data.fold_map import FoldMap
from polyloc.training.data.records import SublocatedProtein
from polyloc.training.encoder_cache import CachedEncoder
from polyloc.training.fitted_element import FittedElement
from polyloc.training.multitask.examples import encode_sublocations
from polyloc.training.multitask.schema import UNLABELED
from polyloc.training.multitask.sublocation_metrics import (
    evaluate_sublocations,
    measure_reported_precisions,
)
from polyloc.training.stage_cache import StageCache

# The compartments that the head covers. The limits bound the time of embedding.
_MAX_PROTEIN_COUNTS = {"mitochondrion": 3400, "plastid": 1700, "endoplasmic_reticulum": 1700}
_L2_PENALTY = 500
# The logit of a sub-location that lacks positive or negative examples.
_UNFITTED_LOGIT = -10


def add_sublocation_head(
    element: FittedElement,
    proteins: Sequence[SublocatedProtein],
    fold_map: FoldMap,
    encoder: CachedEncoder,
    stage_cache: StageCache,
) -> tuple[FittedElement, MetricTables]:
    """Return a copy of `element` with the head, and the head's cross-validated metrics.

    The element's scores are unchanged.
    """
    proteins = _sample_proteins(proteins, fold_map)
    sequences = [protein.sequence for protein in proteins]
    labels = np.array(
        [
            encode_sublocations(
                protein.locations & _MAX_PROTEIN_COUNTS.keys(), protein.sublocations
            )
            for protein in proteins
        ]
    )
    encoder.cache_embeddings(sequences)
    features = np.array([pool_embeddings(encoder.read_embeddings(item)) for item in sequences])

    fold_heads = []
    for fold in range(FOLD_COUNT):
        is_trainable = [fold not in fold_map.homologue_folds[item] for item in sequences]
        fold_heads.append(_fit_head(features[is_trainable], labels[is_trainable]))
    held_out_logits = [
        fold_heads[fold_map.fold_by_sequence[sequence]].compute_logits(row)
        for sequence, row in zip(sequences, features, strict=True)
    ]
    settings = {SUBLOCATIONS_KEY: measure_reported_precisions(labels, held_out_logits)}
    head = _fit_head(features, labels)

    def write_element(directory: Path) -> None:
        assert element.directory is not None
        shutil.copytree(element.directory, directory, dirs_exist_ok=True)
        spec = read_element_spec(directory)
        spec.settings |= settings
        (directory / SPEC_FILE).write_text(spec.model_dump_json(indent=1))
        head.save(directory)

    inputs = [element.directory, settings, head.weights.tobytes()]
    directory = stage_cache.run_stage("sublocations", inputs, write_element)
    return replace(element, directory=directory), evaluate_sublocations(labels, held_out_logits)


def _sample_proteins(
    proteins: Sequence[SublocatedProtein], fold_map: FoldMap
) -> list[SublocatedProtein]:
    """Return a fixed random sample of the proteins that have a sub-location of each compartment."""
    protein_by_sequence = {protein.sequence: protein for protein in proteins}
    shuffled_sequences = sorted(
        protein_by_sequence.keys() - fold_map.test_homologues,
        key=lambda sequence: (zlib.crc32(sequence.encode()), sequence),
    )
    sample = []
    for compartment, max_count in _MAX_PROTEIN_COUNTS.items():
        names = {name for name, entry in SUBLOCATIONS.items() if entry.compartment == compartment}
        candidates = map(protein_by_sequence.__getitem__, shuffled_sequences)
        sample += [protein for protein in candidates if protein.sublocations & names][:max_count]
    return list(dict.fromkeys(sample))


def _fit_head(features: Float32Array, labels: NDArray[np.int_]) -> SublocationHead:
    """Fit one logistic regression per sub-location, on the proteins of its compartment."""
    mean, scale = features.mean(axis=0), features.std(axis=0) + 1e-6
    weights = np.zeros((len(SUBLOCATIONS), features.shape[1]), dtype=np.float32)
    biases = np.full(len(SUBLOCATIONS), _UNFITTED_LOGIT, dtype=np.float32)
    for index, column in enumerate(labels.T):
        is_labeled = column != UNLABELED
        if len(set(column[is_labeled])) == 2:
            regression = LogisticRegression(alpha=_L2_PENALTY, max_iter=500)
            regression.fit((features[is_labeled] - mean) / scale, column[is_labeled])
            weights[index] = regression.coef_[0] / scale
            biases[index] = regression.intercept_[0] - weights[index] @ mean
    return SublocationHead(weights, biases)
