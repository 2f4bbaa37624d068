"""Recipe for the linear layer that infers the organism group from a frozen encoder's embeddings."""

import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression

from polyloc.core.arrays import FloatArray, NamedArrays
from polyloc.model.organism_classifier import MAX_SAMPLED_LENGTH, TAXA, pool_embeddings
from polyloc.proteins.organisms import PROKARYOTES
from polyloc.training.data.published import PublishedData
from polyloc.training.data.records import LabeledProtein
from polyloc.training.encoder_cache import CachedEncoder
from polyloc.training.recipes.elements.organism import PROTEOME_FRACTIONS, get_location_stratum

_EUKARYOTE_COUNTS = {"animal": 900, "plant": 900, "fungus": 1100, "eukaryote": 200}
# The weight of each of `TAXA` in the fit. It is removed from the biases, to leave likelihoods.
_TAXON_WEIGHTS = np.array([0.15, 0.15, 0.15, 0.04, 0.25, 0.18, 0.08])
_PENALTY = 100
_FILE_NAME = "probe.safetensors"


def fit_organism_probe(data: PublishedData, encoder: CachedEncoder) -> Path:
    """Return the file that a model stores as `PROBE_PATH`."""
    proteins = select_probe_proteins(data)

    def write_probe(directory: Path) -> None:
        arrays = fit_probe(proteins, compute_probe_features(proteins, encoder))
        save_file(dict(arrays), directory / _FILE_NAME)

    corpus_fingerprints = data.eukaryotic_corpus.fingerprint, data.prokaryotic_corpus.fingerprint
    inputs = [encoder.version, *corpus_fingerprints, _EUKARYOTE_COUNTS, _TAXON_WEIGHTS, _PENALTY]
    return data.stage_cache.run_stage("organism-probe", inputs, write_probe) / _FILE_NAME


def select_probe_proteins(data: PublishedData) -> list[LabeledProtein]:
    """Return the prokaryotes of known group, and a sample of each eukaryotic kingdom."""
    known_sequences = {protein.sequence for protein in data.other_prokaryotes if protein.group}
    known_sequences.update(protein.sequence for protein in data.benchmark)
    candidates = data.eukaryotic_corpus.filter_trainable(data.swissprot) + [
        protein
        for protein in data.prokaryotic_corpus.labeled_proteins
        if protein.sequence in known_sequences
    ]
    candidates = [protein for protein in candidates if len(protein.sequence) <= MAX_SAMPLED_LENGTH]
    candidates.sort(key=lambda protein: zlib.crc32(protein.sequence.encode()))
    selected = []
    for name in TAXA:
        members = [protein for protein in candidates if protein.organism == name]
        selected += members[: _EUKARYOTE_COUNTS.get(name)]
    return selected


def compute_probe_features(
    proteins: Sequence[LabeledProtein], encoder: CachedEncoder
) -> FloatArray:
    encoder.cache_embeddings(protein.sequence for protein in proteins)
    embeddings = (encoder.embed_sequence(protein.sequence) for protein in proteins)
    return np.array(list(map(pool_embeddings, embeddings)))


def fit_probe(proteins: Sequence[LabeledProtein], features: FloatArray) -> NamedArrays:
    """Return the weights and biases that map `features` to log-likelihoods of `TAXA`."""
    labels = np.array([TAXA.index(protein.organism) for protein in proteins])
    strata = [
        get_location_stratum(protein.locations) if protein.organism in PROKARYOTES else ""
        for protein in proteins
    ]
    stratum_sizes = Counter(zip(labels.tolist(), strata, strict=True))
    sample_weights = _TAXON_WEIGHTS[labels] * [
        PROTEOME_FRACTIONS.get(stratum, 1) / stratum_sizes[label, stratum]
        for label, stratum in zip(labels.tolist(), strata, strict=True)
    ]
    means, scales = features.mean(0), features.std(0) + 1e-6
    regression = LogisticRegression(alpha=_PENALTY, max_iter=150)
    regression.fit((features - means) / scales, labels, sample_weights / sample_weights.mean())
    weights = (regression.coef_ / scales).T
    biases = regression.intercept_ - means @ weights - np.log(_TAXON_WEIGHTS)
    return {"weights": np.ascontiguousarray(weights), "biases": biases}
