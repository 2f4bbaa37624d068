"""Synthetic sequences: truncated proteins, and random null sequences."""

import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polyloc.proteins.residues import AMINO_ACIDS, UNKNOWN_INDEX, encode_residues
from polyloc.training.data.leakage import find_close_homologues
from polyloc.training.data.records import LabeledProtein

_TEST_TRUNCATION_LENGTH = 50
_MIN_FRAGMENT_LENGTH = 40
# Proteins are hashed into buckets: 0 and 1 give training fragments, and 2 gives test fragments.
_BUCKET_COUNT = 12
_TEST_BUCKET = 2
_PREFIX_BUCKETS = (3, 4, 5)
_PREFIX_LENGTHS = (range(10, 50), range(50, 121), range(121, 301), range(301, 501))


def create_training_fragments(proteins: Sequence[LabeledProtein]) -> list[LabeledProtein]:
    """Remove 10 to 200 N-terminal residues from one sixth of `proteins`."""
    fragments = []
    for protein in proteins:
        quotient, bucket = divmod(_hash_protein(protein), _BUCKET_COUNT)
        fragment = protein.sequence[10 + quotient % 191 :]
        if bucket < _TEST_BUCKET and len(fragment) >= _MIN_FRAGMENT_LENGTH:
            fragments.append(replace(protein, sequence=fragment))
    return fragments


def create_prefixes(proteins: Sequence[LabeledProtein]) -> list[LabeledProtein]:
    """Keep the first 10 to 500 residues of another quarter of `proteins`.

    Peroxisomal proteins are omitted, since most have a C-terminal signal.
    """
    prefixes = []
    for protein in proteins:
        quotient, bucket = divmod(_hash_protein(protein), _BUCKET_COUNT)
        quotient, band = divmod(quotient, len(_PREFIX_LENGTHS))
        length = _PREFIX_LENGTHS[band][quotient % len(_PREFIX_LENGTHS[band])]
        is_eligible = length < len(protein.sequence) and "peroxisome" not in protein.locations
        if bucket in _PREFIX_BUCKETS and is_eligible:
            prefixes.append(replace(protein, sequence=protein.sequence[:length]))
    return prefixes


def create_test_fragments(proteins: Sequence[LabeledProtein]) -> list[LabeledProtein]:
    """Remove 50 N-terminal residues from the `proteins` that pass `has_test_fragment`."""
    return [
        replace(protein, sequence=protein.sequence[_TEST_TRUNCATION_LENGTH:])
        for protein in filter(has_test_fragment, proteins)
    ]


def has_test_fragment(protein: LabeledProtein) -> bool:
    """Test whether `protein` is in the twelfth that is evaluated both intact and truncated."""
    return (
        _hash_protein(protein) % _BUCKET_COUNT == _TEST_BUCKET
        and len(protein.sequence) >= _TEST_TRUNCATION_LENGTH + _MIN_FRAGMENT_LENGTH
    )


def generate_random_sequences(real_sequences: Sequence[str], count: int) -> list[str]:
    """Generate PSI's null: M, then residues at the frequencies in `real_sequences`.

    Lengths are uniform from 50 to 300. The seed is fixed.
    """
    residues = encode_residues("".join(real_sequences))
    residue_counts = np.bincount(residues, minlength=UNKNOWN_INDEX + 1)[:UNKNOWN_INDEX]
    frequencies = residue_counts / residue_counts.sum()
    rng = np.random.default_rng(0)
    return [
        "M" + "".join(rng.choice(list(AMINO_ACIDS), length - 1, p=frequencies))
        for length in rng.integers(50, 301, count)
    ]


def generate_null_sequences(
    real_sequences: Sequence[str], count: int, threads: int | None
) -> list[str]:
    """Generate `count` random sequences and drop the close homologues of `real_sequences`."""
    sequences = generate_random_sequences(real_sequences, count)
    homologues = find_close_homologues(sequences, real_sequences, threads)
    return [sequence for sequence in sequences if sequence not in homologues]


def _hash_protein(protein: LabeledProtein) -> int:
    return zlib.crc32(protein.sequence.encode())
