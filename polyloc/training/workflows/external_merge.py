"""Fits the shipped model's merges of common tools, for each domain and mode."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from polyloc.core.arrays import Float64Array, IndexArray
from polyloc.elements.opinion import Opinion
from polyloc.integration.calibration import Scorer
from polyloc.integration.fitted_merge import FEATURE_BLOCK, MERGE_FILE, MERGED_METHOD, ToolBlocks
from polyloc.integration.tool_calls import (
    FEATURE_ELEMENTS,
    call_measured_features,
    call_tool_features,
    encode_location_opinion,
)
from polyloc.model.manifest import DomainEntry
from polyloc.training.data.psortb_run import run_psortb
from polyloc.training.data.published import PublishedData
from polyloc.training.data.records import compute_stored_order
from polyloc.training.data.tool_predictions import (
    OpinionsBySequence,
    extract_tmbed_opinions,
    load_deeploc_opinions,
    load_deeplocpro_opinions,
)
from polyloc.training.fitted_element import FittedElement
from polyloc.training.integrator_trainer import IntegratorTrainer
from polyloc.training.recipes.integrators.merge import MergeRecipe

TRAINING_DATA = {
    "merges of outside tools": (
        "held-out predictions of a retraining of DeepLoc 2.0, of DeepLocPro and of TMbed, and "
        "PSORTb's predictions for DeepLocPro's benchmark"
    )
}
_RECIPE = MergeRecipe()


def fit_merges(
    entries: Mapping[str, DomainEntry],
    trainers: Mapping[str, IntegratorTrainer],
    data: PublishedData,
) -> dict[str, Path]:
    """Fit a merge for each mode of `entries`, which like `trainers` is keyed by domain.

    Return the files by their path in the model, as `write_model` takes them.
    """
    directory = data.data_directory
    opinions_by_domain = {
        "eukaryote": {"deeploc": load_deeploc_opinions(directory, data.swissprot)},
        "prokaryote": {
            "deeplocpro": load_deeplocpro_opinions(directory),
            "psortb": run_psortb(data.benchmark, data.stage_cache),
        },
    }
    tmbed_opinions = extract_tmbed_opinions(data.topologies)
    paths: dict[str, Path] = {}
    for domain, entry in entries.items():
        paths |= _fit_domain(entry, trainers[domain], opinions_by_domain[domain], tmbed_opinions)
    return paths


def _fit_domain(
    entry: DomainEntry,
    trainer: IntegratorTrainer,
    opinions_by_tool: Mapping[str, OpinionsBySequence],
    tmbed_opinions: OpinionsBySequence,
) -> dict[str, Path]:
    corpus = trainer.corpus
    sequences = [protein.sequence for protein in corpus.labeled_proteins]
    order = compute_stored_order(sequences)
    location_blocks = {
        tool: build_location_block(tool, map(opinions.get, sequences), entry.compartments)
        for tool, opinions in opinions_by_tool.items()
    }
    calls_by_mode = {
        name: call_builtin_features(trainer.elements[key] for key in mode.elements)[: len(order)]
        for name, mode in entry.modes.items()
    }
    tmbed_rows = list(map(tmbed_opinions.get, sequences))
    paths = {}
    for name, mode in entry.modes.items():
        blocks = {
            **location_blocks,
            FEATURE_BLOCK: build_feature_block(name, calls_by_mode, tmbed_rows),
        }
        own_feature_block = build_feature_block(name, calls_by_mode, [None] * len(sequences))
        keys = mode.get_input_keys(MERGED_METHOD)
        stage_inputs = [
            _RECIPE,
            trainer.fit_integrator(keys, MERGED_METHOD).name,
            *(hashlib.sha256(block.tobytes()).hexdigest() for block in blocks.values()),
        ]
        scorer = trainer.create_scorer(keys, MERGED_METHOD)
        write_merge = partial(_write_merge, scorer, blocks, own_feature_block, order)
        directory = trainer.stage_cache.run_stage("merge", stage_inputs, write_merge)
        paths[f"{corpus.domain}/modes/{name}/{MERGE_FILE}"] = directory / MERGE_FILE
    return paths


def build_location_block(
    tool: str, opinions: Iterable[Opinion | None], compartments: Sequence[str]
) -> Float64Array:
    rows = (
        opinion and encode_location_opinion(tool, opinion, compartments) for opinion in opinions
    )
    return np.array([np.full(len(compartments), np.nan) if row is None else row for row in rows])


def call_builtin_features(elements: Iterable[FittedElement]) -> Float64Array:
    """Return the feature calls in the out-of-fold opinions of one mode's `elements`."""
    measures: dict[str, Float64Array] = {}
    for element in elements:
        if element.info.name in FEATURE_ELEMENTS:
            names = element.info.measures
            measures |= zip(names, element.held_out_opinions[:, -len(names) :].T, strict=True)
    return call_measured_features(measures)


def build_feature_block(
    mode: str, calls_by_mode: Mapping[str, Float64Array], tmbed_opinions: Sequence[Opinion | None]
) -> Float64Array:
    """Return a tool's feature calls less those of `mode`.

    The tool's calls are TMbed's where it has one. No other tool's held-out calls are published, so
    the other modes' elements substitute for it elsewhere, each for an equal share of the proteins.
    """
    other_calls = np.array([calls for name, calls in calls_by_mode.items() if name != mode])
    rows = np.arange(len(tmbed_opinions))
    tool_calls = other_calls[rows % len(other_calls), rows]
    for calls, opinion in zip(tool_calls, tmbed_opinions, strict=True):
        if opinion:
            tmbed_calls = call_tool_features(opinion)
            np.copyto(calls, tmbed_calls, where=~np.isnan(tmbed_calls))
    differences: Float64Array = tool_calls - calls_by_mode[mode]
    return differences


def _write_merge(
    scorer: Scorer,
    blocks: ToolBlocks,
    own_feature_block: Float64Array,
    order: IndexArray,
    directory: Path,
) -> None:
    """Fit the merge to `blocks`, and save it without them: they may not be redistributed."""
    location_blocks = {name: block for name, block in blocks.items() if name != FEATURE_BLOCK}
    calibration_blocks = _RECIPE.resample_blocks(scorer, location_blocks)
    calibration_blocks[FEATURE_BLOCK] = own_feature_block
    stored_blocks = {name: block[order] for name, block in calibration_blocks.items()}
    merge = replace(_RECIPE.fit_merge(scorer, blocks), held_out_blocks=stored_blocks)
    merge.save(directory / MERGE_FILE)
