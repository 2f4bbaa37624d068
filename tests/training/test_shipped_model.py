"""Smoke fit: runs the shipped-model workflow, with every element recipe, on synthetic data."""

from collections import Counter
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import compress, product

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import polyloc
from polyloc.elements.builtin.homology import REFERENCE_FILE, read_reference
from polyloc.elements.builtin.registry import ELEMENT_CLASSES
from polyloc.elements.opinion import Opinion
from polyloc.elements.protocol import Chunk
from polyloc.encoder.membrane_window import MembraneWindow
from polyloc.encoder.weights import ESM2_8M
from polyloc.errors import LimitError
from polyloc.integration.opinion_table import encode_opinions
from polyloc.jobs.current_model import check_model
from polyloc.jobs.settings import ServiceSettings
from polyloc.jobs.storage import step_queue
from polyloc.model.loader import load_model
from polyloc.model.organism_classifier import resolve_organism
from polyloc.pipeline.full_length import MAX_SLOW_FULL_LENGTH_RESIDUES, rescore_full_length
from polyloc.prediction import Options
from polyloc.proteins.organisms import PROKARYOTES
from polyloc.proteins.protein import Protein
from polyloc.training.data import eukaryotic, prokaryotic, published
from polyloc.training.data.augmentation import (
    create_prefixes,
    create_training_fragments,
    generate_random_sequences,
)
from polyloc.training.data.eukaryotic import load_swissprot
from polyloc.training.data.records import AnnotatedProtein
from polyloc.training.model_writer import list_element_keys
from polyloc.training.multitask.fitting import StudentSchedule, TeacherSchedule
from polyloc.training.multitask.trainer import MultitaskRecipe
from polyloc.training.workflows import (
    external_merge,
    shipped_eukaryotes,
    shipped_model,
    shipped_prokaryotes,
)
from tests.support.cli import run_cli
from tests.support.job_service import create_job_service, make_submission, run_cpu_steps
from tests.support.proteins import INSULIN
from tests.support.random_fasta import make_random_fasta
from tests.support.synthetic_datasets import (
    HUMAN_ACCESSION,
    make_eukaryotic_sequence,
    make_prokaryotic_sequence,
    write_synthetic_datasets,
)

# `reduced-vote` reads the on-demand elements. test_integrators.py covers the other methods.
METHODS = ("stack", "reduced-vote")


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    return write_synthetic_datasets(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="module")
def model(tmp_path_factory, datasets):
    directory = tmp_path_factory.mktemp("shipped")
    reference = [AnnotatedProtein(*row) for row in datasets.scl2205_rows]
    with pytest.MonkeyPatch.context() as patch:
        # These two data sets are installed packages, not files in the data directory.
        patch.setattr(eukaryotic, "load_scl2205", lambda: reference)
        patch.setattr(prokaryotic, "PSORTB_DIRECTORY", datasets.psortb_directory)
        patch.setattr(external_merge, "run_psortb", call_cytoplasm)
        shorten_training(patch)
        result = run_cli(
            *("train", "--data", datasets.directory, "--output", directory / "model"),
            *("--cache", directory / "cache", "--threads", 1),
        )
    assert result.exit_code == 0, result.stderr
    return load_model(directory / "model")


def call_cytoplasm(proteins, _stage_cache):
    return {protein.sequence: Opinion(scores={"cytoplasm": 1.0}) for protein in proteins}


def shorten_training(patch):
    """Use one encoder layer of the small ESM-2 for both networks, and few epochs and methods."""
    recipe = shipped_model.MULTITASK_RECIPE
    changes = {"source": ESM2_8M, "layer_count": 1, "window": MembraneWindow(24, 8)}
    short_recipe = MultitaskRecipe(
        recipe.teacher.model_copy(update=changes),
        recipe.student.model_copy(update=changes),
        TeacherSchedule(epochs=4, batch_tokens=1024, learning_rate=3e-3, dropout=0.1),
        StudentSchedule(epochs=1, batch_tokens=1024),
    )
    patch.setattr(shipped_model, "MULTITASK_RECIPE", short_recipe)
    for name in ("_EUKARYOTIC_NULL_SIZE", "_PROKARYOTIC_NULL_SIZE"):
        patch.setattr(published, name, 10)
    for module in (shipped_eukaryotes, shipped_prokaryotes):
        standard_mode = module.MODES["standard"].model_copy(update={"methods": METHODS})
        patch.setitem(module.MODES, "standard", standard_mode)
        patch.setattr(
            module, "create_recipes", partial(create_short_recipes, module.create_recipes)
        )


def create_short_recipes(create_recipes, *arguments):
    recipes = create_recipes(*arguments)
    for key in {"convolution", "targeting-fast", "membrane-fast"} & recipes.keys():
        recipes[key] = replace(recipes[key], schedule=replace(recipes[key].schedule, epochs=2))
    return recipes


def submit_accurate_job(service, record_count):
    fasta = make_random_fasta(record_count, 60)
    submission = make_submission(fasta, options=Options("animal", "accurate"))
    return service.submit_job(submission, "192.0.2.1")


def predict_sequences(model, sequences, **options):
    named_sequences = {f"query{index}": sequence for index, sequence in enumerate(sequences)}
    return polyloc.predict(named_sequences, model=model.directory, threads=1, **options)


def test_fitted_model_has_every_builtin_element_kind_but_frozen_language_model(model):
    domain = model.domains["eukaryote"]
    kinds = {domain.get_element(key).spec.kind for key in list_element_keys(domain.entry)}
    assert kinds == set(ELEMENT_CLASSES) - {"language-model"}


def test_fitted_model_stores_metrics_for_every_mode(model):
    quality = model.manifest.quality
    for mode in ("standard", "fast", "accurate"):
        assert {"peptides", "topology", "anchors"} <= quality["eukaryote"][mode].keys()
        assert quality["prokaryote"][mode]["DeepLocPro's benchmark"]["archaea"]["proteins"] == 5


@pytest.mark.parametrize("key", ["language-model", "language-model-accurate"])
def test_exported_network_reproduces_outputs_computed_in_training(model, datasets, key):
    domain = model.domains["eukaryote"]
    training_sequences = [protein.sequence for protein in load_swissprot(datasets.directory)]
    sequences = generate_random_sequences(training_sequences, 10)
    element = domain.get_element(key)
    proteins = [Protein(row, "", "", sequence) for row, sequence in enumerate(sequences)]
    block = encode_opinions(element.info, element.predict(Chunk(proteins, "eukaryote")))
    stored_block = domain.get_stored_blocks(key)["random"]
    error, spread = np.abs(block - stored_block).mean(), stored_block[:, 1:].std(axis=0).mean()
    assert error < 0.2 * spread


@pytest.mark.parametrize("mode", ["standard", "fast", "accurate"])
def test_fitted_model_stores_tool_opinions_in_order_of_labels(model, mode):
    eukaryote, prokaryote = model.domains.values()
    deeploc_block = eukaryote.get_merge(mode, "stack").held_out_blocks["deeploc"]
    assert np.array_equal(deeploc_block > 0, eukaryote.held_out_arrays["labels"])
    assert prokaryote.get_merge(mode, "stack").location_tools == {"deeplocpro", "psortb"}


def test_fitted_model_stores_reference_once(model):
    assert len(list(model.directory.glob(f"eukaryote/elements/*/{REFERENCE_FILE}"))) == 1
    reference, _ = model.domains["eukaryote"].get_element("homology-fast").load_reference()
    assert {protein.accession: protein.locations for protein in reference}[HUMAN_ACCESSION] == (
        "golgi",
    )


def test_only_accurate_mode_needs_encoder_weights(model, tmp_path, monkeypatch):
    monkeypatch.setenv("POLYLOC_HOME", str(tmp_path))
    monkeypatch.setenv("POLYLOC_ENCODER_DIR", str(tmp_path))
    for organism, mode in product(("animal", "gram-negative"), ("standard", "fast")):
        assert predict_sequences(model, [INSULIN], organism=organism, mode=mode)[0].lacking == ()
    check_model(ServiceSettings(model=model.directory))
    with pytest.raises(polyloc.ModelError, match="does not contain"):
        predict_sequences(model, [INSULIN], organism="animal", mode="accurate")


@pytest.mark.parametrize(("is_enabled", "last_mode"), [(False, "fast"), (True, "accurate")])
def test_server_offers_accurate_mode_only_if_enabled(model, is_enabled, last_mode):
    served_model = load_model(model.directory, ServiceSettings(accurate_mode=is_enabled))
    assert [list(domain.entry.modes)[-1] for domain in served_model.domains.values()] == [
        last_mode
    ] * 2
    assert served_model.manifest == model.manifest


def test_server_names_setting_that_enables_accurate_mode(model, tmp_path):
    with (
        closing(create_job_service(tmp_path, model=model.directory)) as service,
        pytest.raises(polyloc.InputError, match=r"standard or fast.*POLYLOC_ACCURATE_MODE=true"),
    ):
        submit_accurate_job(service, 1)


def test_server_runs_accurate_job_of_limited_size_one_protein_per_step(model, tmp_path):
    settings = {"model": model.directory, "accurate_mode": True, "max_accurate_records": 3}
    with closing(create_job_service(tmp_path, **settings)) as service:
        with pytest.raises(LimitError, match="4 records, over the limit of 3"):
            submit_accurate_job(service, 4)
        job_id = submit_accurate_job(service, 3)
        with service.database.read() as connection:
            steps = step_queue.list_steps(connection, 1)
        assert [step.record_count for step in steps if step.group_name == "encoder"] == [1, 1, 1]
        run_cpu_steps(service)
        predictions = service.get_results(job_id).iter_predictions()
        assert [prediction.lacking for prediction in predictions] == [()] * 3


def test_full_length_rescoring_has_lower_limit_in_accurate_mode(model):
    sequence = "M" * (MAX_SLOW_FULL_LENGTH_RESIDUES + 1)
    result = predict_sequences(model, [sequence], organism="animal", mode="accurate")
    with pytest.raises(polyloc.PolylocError, match="rerun the job in another mode"):
        rescore_full_length(model, result.provenance, result)


def test_custom_model_copies_only_network_that_it_reads(model, custom_model, tmp_path):
    output_directory = tmp_path / "custom"
    result = custom_model.run_train(
        *(custom_model.table_path, "-o", output_directory, "--base", model.directory),
        *("--elements", "composition,targeting"),
    )
    assert result.exit_code == 0, result.stderr
    assert list(load_model(output_directory).network_directories) == ["standard"]
    assert polyloc.predict([INSULIN], model=output_directory)[0].lacking == ()


def test_stored_opinions_are_finite(model):
    for domain in model.domains.values():
        for key in list_element_keys(domain.entry):
            blocks = domain.get_stored_blocks(key)
            assert len(blocks["real"]) == len(domain.held_out_arrays["labels"]), key
            assert all(np.isfinite(block).all() for block in blocks.values()), key


def test_stored_truncated_proteins_have_labels_and_folds_of_their_sources(model, datasets):
    proteins = load_swissprot(datasets.directory)
    scorer = model.domains["eukaryote"].get_scorer("fast", "stack")
    truncated = scorer.truncated
    stored_rows = zip(truncated.table.lengths, truncated.folds, truncated.labels, strict=True)
    assert Counter(
        (length, fold, frozenset(compress(scorer.compartments, labels)))
        for length, fold, labels in stored_rows
    ) == Counter(
        (len(protein.sequence), protein.fold, protein.locations)
        for protein in create_training_fragments(proteins) + create_prefixes(proteins)
    )


def test_only_prokaryotic_benchmark_counts_as_experimental(model, datasets):
    held_out = model.domains["prokaryote"].get_scorer("fast", "stack").held_out
    benchmark = prokaryotic.load_deeplocpro_benchmark(datasets.directory)
    assert sorted(held_out.table.lengths[held_out.experimental]) == sorted(
        len(protein.sequence) for protein in benchmark
    )


def test_reference_excludes_homologue_of_test_protein(model, datasets):
    reference_path = model.domains["eukaryote"].get_element_directory("homology") / REFERENCE_FILE
    sequences = {protein.sequence for protein in read_reference(reference_path)}
    all_sequences = {sequence for _, sequence, _ in datasets.scl2205_rows}
    assert all_sequences - sequences == {datasets.leaked_sequence}


@pytest.mark.parametrize(
    ("mode", "method"),
    [("standard", "stack"), ("standard", "reduced-vote"), ("fast", "stack"), ("accurate", "stack")],
)
@pytest.mark.parametrize(
    ("organism", "make_sequence", "labels", "compartment"),
    [
        ("animal", make_eukaryotic_sequence, ("Nucleus", "Extracellular"), "nucleus"),
        ("gram-negative", make_prokaryotic_sequence, ("Periplasmic", "Extracellular"), "periplasm"),
    ],
    ids=["eukaryote", "prokaryote"],
)
def test_fitted_model_scores_true_compartment_higher_on_new_proteins(
    model, organism, make_sequence, labels, compartment, mode, method
):
    rng = np.random.default_rng(1)
    sequences = [make_sequence(rng, label) for label in labels for _ in range(5)]
    result = predict_sequences(model, sequences, organism=organism, mode=mode, method=method)
    scores = [prediction.scores[compartment] for prediction in result.predictions]
    assert roc_auc_score([True] * 5 + [False] * 5, scores) >= 0.9
    opinions = [
        opinion for prediction in result.predictions for opinion in prediction.opinions.values()
    ]
    assert [opinion.reason for opinion in opinions if opinion.state == "failed"] == []


def test_fitted_composition_classifier_distinguishes_domains(model):
    rng = np.random.default_rng(2)
    eukaryotic_sequences = [make_eukaryotic_sequence(rng, "Nucleus") for _ in range(20)]
    prokaryotic_sequences = [make_prokaryotic_sequence(rng, "OuterMembrane") for _ in range(20)]
    assert resolve_organism(model, "auto", eukaryotic_sequences) == "eukaryote"
    assert resolve_organism(model, "auto", prokaryotic_sequences) in PROKARYOTES
