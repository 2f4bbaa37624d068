"""The classifiers that give a protein's likelihood of each organism group, from its sequence."""

import heapq
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from safetensors.numpy import load_file

from polyloc.core.arrays import Float32Array, Float64Array, FloatArray
from polyloc.core.onnx_model import OnnxModel
from polyloc.elements.builtin.composition import compute_composition
from polyloc.elements.protocol import Chunk
from polyloc.encoder.multitask_network import Network
from polyloc.model.loader import Model
from polyloc.model.organism_mixture import (
    KINGDOMS,
    compute_class_probabilities,
    compute_domain_log_odds,
    convert_logits,
)
from polyloc.proteins.organisms import AUTO, PROKARYOTES

CLASSIFIER_PATH = "prokaryote/organism.onnx"
PROBE_PATH = "prokaryote/organism_probe.safetensors"
TAXA = (*KINGDOMS, *PROKARYOTES)

MAX_SAMPLE_SIZE = 300
MAX_SAMPLED_LENGTH = 600
"""A sample's sequences are cut to this length, which bounds the time of an encoder."""
# On held-out proteins, the composition classifier is overconfident and leans to eukaryotes.
_COMPOSITION_OFFSETS = np.array([-0.5, 0.0, 0.0, 0.0])
_COMPOSITION_TEMPERATURE = 1.25
# The weight of the probe's and of the composition's log-odds of the domain, which are correlated.
_DOMAIN_WEIGHT = 0.7
# A network learns the frequencies of `TAXA` in its training set, which a likelihood must omit.
_NETWORK_LOG_PRIORS = np.log([0.53, 0.11, 0.13, 0.015, 0.15, 0.05, 0.015])
# Sequences are redundant if their prefixes have a k-mer in common.
_KMER_LENGTH = 8
_PREFIX_LENGTH = 1000
_AMBIGUOUS_RESIDUE = re.compile("[BJXZ]")


class Likelihoods(NamedTuple):
    """One row per protein."""

    classes: Float64Array
    kingdoms: Float64Array | None = None
    """None if the classifier cannot tell the kingdoms apart."""
    is_coarse: bool = False
    """Whether it confuses prokaryotic groups too often to show that they are mixed."""


class OrganismClassifier(Protocol):
    @property
    def name(self) -> str: ...

    def predict_likelihoods(self, chunk: Chunk) -> Likelihoods:
        """Any pass of an encoder is shared with the elements, through `chunk`."""
        ...


@dataclass(frozen=True)
class CompositionClassifier:
    """Reads the amino acid composition. It needs no encoder."""

    path: Path
    name: str = "composition"

    def predict_likelihoods(self, chunk: Chunk) -> Likelihoods:
        logits = _calibrate(predict_log_probabilities(self.path, chunk.sequences))
        return Likelihoods(convert_logits(logits), is_coarse=True)


@dataclass(frozen=True)
class _NetworkClassifier:
    """Reads the `taxon` output of a multi-task network."""

    network: Network
    name: str = "encoder"

    def predict_likelihoods(self, chunk: Chunk) -> Likelihoods:
        outputs = chunk.compute_shared(self.network.predict_sequence)
        logits = np.array([[output.logits["taxon"][name] for name in TAXA] for output in outputs])
        return convert_taxon_logits(logits - _NETWORK_LOG_PRIORS)


@dataclass(frozen=True)
class _ProbeClassifier:
    """A linear layer on the frozen encoder's embeddings. Composition shares in the domain."""

    model: Model
    name: str = "encoder"

    def predict_likelihoods(self, chunk: Chunk) -> Likelihoods:
        arrays = load_file(self.model.directory / PROBE_PATH)
        embeddings = chunk.compute_shared(self.model.encoder.embed_sequence)
        features = np.array(list(map(pool_embeddings, embeddings)))
        logits = features @ arrays["weights"] + arrays["biases"]
        composition = predict_log_probabilities(
            self.model.directory / CLASSIFIER_PATH, chunk.sequences
        )
        probe_log_odds, composition_log_odds = map(
            compute_domain_log_odds, (_merge_kingdoms(logits), _calibrate(composition))
        )
        shifts = _DOMAIN_WEIGHT * (probe_log_odds + composition_log_odds) - probe_log_odds
        logits[:, : len(KINGDOMS)] += shifts[:, np.newaxis]
        return convert_taxon_logits(logits)


def list_classifiers(model: Model) -> list[OrganismClassifier]:
    """Return the model's classifiers, the most accurate first and `CompositionClassifier` last."""
    checksums = model.manifest.checksums
    if CLASSIFIER_PATH not in checksums:
        return []
    networks = map(model.get_network, model.network_directories)
    return [
        # A network that is not fine-tuned reads a large, downloaded encoder.
        *(_NetworkClassifier(network) for network in networks if network.spec.is_fine_tuned),
        *([_ProbeClassifier(model)] if PROBE_PATH in checksums else []),
        CompositionClassifier(model.directory / CLASSIFIER_PATH),
    ]


def resolve_organism(model: Model, requested_organism: str, sequences: Iterable[str]) -> str:
    """Return `requested_organism` or, if it is "auto", one of `CLASSES` for all `sequences`.

    A model without a classifier resolves "auto" to its first organism.
    """
    if requested_organism != AUTO:
        return requested_organism
    if CLASSIFIER_PATH not in model.manifest.checksums or not (sample := draw_sample(sequences)):
        return model.organisms[0]
    return classify_organism(predict_log_probabilities(model.directory / CLASSIFIER_PATH, sample))


def draw_sample(sequences: Iterable[str]) -> list[str]:
    """Return at most `MAX_SAMPLE_SIZE` non-redundant, non-empty `sequences`, in random order."""
    # Sampling by checksum makes the result independent of the order of the records.
    sample = heapq.nsmallest(
        MAX_SAMPLE_SIZE, filter(None, sequences), key=lambda sequence: zlib.crc32(sequence.encode())
    )
    return list(_remove_redundant_sequences(sample))


def predict_log_probabilities(classifier_path: Path, sequences: Sequence[str]) -> Float32Array:
    """Return the composition classifier's output, in shape (sequences, `CLASSES`)."""
    classifier = _load_network(classifier_path, classifier_path.stat().st_mtime_ns)
    # Ambiguous residues characterize the training data's sources, not their organisms.
    unambiguous_sequences = (_AMBIGUOUS_RESIDUE.sub("A", sequence) for sequence in sequences)
    compositions = map(compute_composition, unambiguous_sequences)
    return np.array([classifier.run_single({"features": features})[0] for features in compositions])


def classify_organism(log_probabilities: Float32Array) -> str:
    """Combine the rows of `predict_log_probabilities` into one of `CLASSES`."""
    probabilities = compute_class_probabilities(convert_logits(_calibrate(log_probabilities)))
    return max(probabilities, key=probabilities.__getitem__)


def pool_embeddings(embeddings: FloatArray) -> FloatArray:
    """Return the probe's features: the mean over the residues, and the start token."""
    return np.concatenate([embeddings[1:-1].mean(0), embeddings[0]])


def convert_taxon_logits(logits: Float64Array) -> Likelihoods:
    """Split log-likelihoods of shape (proteins, `TAXA`)."""
    return Likelihoods(
        convert_logits(_merge_kingdoms(logits)), convert_logits(logits[:, : len(KINGDOMS)])
    )


def _merge_kingdoms(logits: Float64Array) -> Float64Array:
    """Convert log-likelihoods of `TAXA` to those of `CLASSES`."""
    kingdom_logits, prokaryote_logits = np.hsplit(logits, [len(KINGDOMS)])
    eukaryote_logits = np.logaddexp.reduce(kingdom_logits, axis=1) - np.log(len(KINGDOMS))
    return np.column_stack([eukaryote_logits, prokaryote_logits])


def _calibrate(log_probabilities: Float32Array) -> Float64Array:
    return log_probabilities / _COMPOSITION_TEMPERATURE + _COMPOSITION_OFFSETS


@lru_cache(maxsize=2)
def _load_network(path: Path, mtime_ns: int) -> OnnxModel:
    return OnnxModel(path)


def _remove_redundant_sequences(sequences: Iterable[str]) -> Iterator[str]:
    """Drop isoforms, mutants and close homologues, which are not independent evidence."""
    previous_kmers: set[str] = set()
    for sequence in sequences:
        starts = range(min(len(sequence), _PREFIX_LENGTH) - _KMER_LENGTH + 1)
        kmers = {sequence[start : start + _KMER_LENGTH] for start in starts}
        if previous_kmers.isdisjoint(kmers):
            yield sequence
        previous_kmers |= kmers
