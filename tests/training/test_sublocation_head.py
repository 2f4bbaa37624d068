import random
from types import SimpleNamespace

import numpy as np
import pytest

from polyloc.elements.builtin.registry import load_element
from polyloc.elements.protocol import Chunk
from polyloc.model.loader import load_model
from polyloc.proteins.protein import Protein
from polyloc.training.data.records import SublocatedProtein
from polyloc.training.encoder_cache import CachedEncoder
from polyloc.training.fitted_element import FittedElement
from polyloc.training.stage_cache import StageCache
from polyloc.training.workflows.sublocation_head import add_sublocation_head

RESIDUES_BY_SUBLOCATION = {"er_membrane": "LIVFA", "er_lumen": "DEKQN"}


def make_sequence(sublocation, seed):
    return "M" + "".join(random.Random(seed).choices(RESIDUES_BY_SUBLOCATION[sublocation], k=12))


@pytest.fixture(scope="module")
def fitted_head(tmp_path_factory):
    """The original element, its copy with a head, and the metrics."""
    directory, model = tmp_path_factory.mktemp("head"), load_model()
    original = model.domains["eukaryote"].get_element("language-model")
    proteins = [
        SublocatedProtein(
            make_sequence(name, seed), frozenset({"endoplasmic_reticulum"}), frozenset({name})
        )
        for seed in range(11)
        for name in RESIDUES_BY_SUBLOCATION
    ]
    folds = {protein.sequence: index % 5 for index, protein in enumerate(proteins)}
    fold_map = SimpleNamespace(
        fold_by_sequence=folds,
        homologue_folds={sequence: {fold} for sequence, fold in folds.items()},
        test_homologues={proteins[0].sequence},
    )
    source_directory = model.domains["eukaryote"].get_element_directory("language-model")
    element, metrics = add_sublocation_head(
        FittedElement(original.info, source_directory, np.zeros(0), np.zeros(0)),
        proteins,
        fold_map,
        CachedEncoder(model.manifest.window, lambda: model.encoder, directory / "vectors", 1),
        StageCache(directory),
    )
    return original, load_element(element.directory, "", model), metrics


@pytest.mark.parametrize("name", RESIDUES_BY_SUBLOCATION)
def test_element_with_head_calls_sublocation_and_keeps_scores(fitted_head, name):
    original, element, _ = fitted_head
    chunk = Chunk([Protein(1, "", "", make_sequence(name, 99))], "animal")
    [opinion] = element.predict(chunk)
    assert list(opinion.evidence["sublocations"]) == [name]
    assert opinion.scores == original.predict(chunk)[0].scores


def test_metrics_exclude_homologues_of_test_set(fitted_head):
    *_, metrics = fitted_head
    protein_counts = {name: row["proteins"] for name, row in metrics["sub-locations"].items()}
    assert protein_counts == {"er_membrane": 10, "er_lumen": 11}
