"""Measures the organism `auto` on five proteomes without their headers.

Usage: python -m benchmarks.organisms DATA_DIRECTORY [--proteins N] [--model DIRECTORY]
"""

import argparse
import random
from functools import cache
from pathlib import Path

import polyloc
from benchmarks.annotation import ORGANISM_BY_PROTEOME
from polyloc.model.loader import Model, load_model
from polyloc.pipeline.organism_detection import detect_organisms
from polyloc.prediction import Options
from polyloc.proteins.organisms import ORGANISMS
from polyloc.proteins.protein import Protein, filter_unskipped
from polyloc.proteins.reader import read_proteins

MIXED_PROTEOMES = ("yeast", "ecoli", "bacillus", "haloferax")
MIXED_PROTEINS_PER_PROTEOME = 50


def print_detection(
    model: Model, mode: str, proteome: str, proteins: list[Protein], sample_size: int
) -> None:
    options, expected = Options(mode=mode), ORGANISMS[ORGANISM_BY_PROTEOME[proteome]]
    unlabeled = [Protein(item.record, "", "", item.sequence) for item in proteins]
    plans = [detect_organisms(model, options, [item]) for item in unlabeled[:sample_size]]
    choices = [plan.organisms[0] for plan in plans]
    shown_groups = [
        plan.inference.probabilities if plan.inference else plan.organisms for plan in plans
    ]
    counts = (
        sum(ORGANISMS[name].domain == expected.domain for name in choices),
        sum(
            any(ORGANISMS[name].domain == expected.domain for name in names)
            for names in shown_groups
        ),
        choices.count(expected.name),
    )
    whole_choices = (
        "+".join(detect_organisms(model, options, items).organisms)
        for items in (proteins, unlabeled)
    )
    fractions = (f"{count / sample_size:.2f}" for count in counts)
    print("|", " | ".join([mode, proteome, *whole_choices, *fractions]), "|", flush=True)


def print_mixture(model: Model, mode: str, proteomes: dict[str, list[Protein]]) -> None:
    sequences, stated_calls = [], []
    for name in MIXED_PROTEOMES:
        part = [item.sequence for item in proteomes[name][:MIXED_PROTEINS_PER_PROTEOME]]
        organism = ORGANISM_BY_PROTEOME[name]
        stated = polyloc.predict(part, organism, mode=mode, model=model.directory, threads=1)
        sequences += part
        stated_calls += [{*prediction.locations} for prediction in stated]
    result = polyloc.predict(sequences, mode=mode, model=model.directory, threads=1)
    equal_count = shown_count = 0
    for prediction, call in zip(result, stated_calls, strict=True):
        equal_count += call == {*prediction.locations}
        shown_count += bool(prediction.alternative and call == {*prediction.alternative.locations})
    print(f"{mode}: {equal_count} of {len(result)} calls equal the stated organism's;")
    print(f"{shown_count} more are the alternative call.", *result.warnings, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--proteins", type=int, default=200)
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    model = load_model(arguments.model)
    model.encoder.embed_sequence = cache(model.encoder.embed_sequence)
    proteomes = {}
    for name in ORGANISM_BY_PROTEOME:
        proteins, _ = read_proteins(arguments.data_directory / "proteomes" / f"{name}.fasta.gz")
        proteomes[name] = filter_unskipped(proteins)
        random.Random(0).shuffle(proteomes[name])
    print("| Mode | Proteome | With headers | Without | Domain | Domain shown | Group |")
    for mode in "standard", "fast":
        for name, proteins in proteomes.items():
            print_detection(model, mode, name, proteins, arguments.proteins)
        print_mixture(model, mode, proteomes)


if __name__ == "__main__":
    main()
