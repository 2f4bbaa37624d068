"""`polyloc train --data`: trains a complete model from the published data sets."""

from pathlib import Path

from polyloc.encoder.embedding import OnnxEncoder, Window
from polyloc.encoder.weights import ESM2_8M, prepare_graph
from polyloc.model.manifest import DomainEntry, Manifest
from polyloc.model.organism_classifier import CLASSIFIER_PATH
from polyloc.settings import Settings
from polyloc.training.data.published import PublishedData
from polyloc.training.encoder_cache import create_cached_encoder
from polyloc.training.integrator_trainer import IntegratorTrainer
from polyloc.training.model_writer import list_element_keys, validate_output_directory, write_model
from polyloc.training.multitask.fitted_network import MultitaskTeacher, create_networks
from polyloc.training.multitask.trainer import MultitaskRecipe, MultitaskTrainer
from polyloc.training.recipes.elements.organism import get_classifier_path
from polyloc.training.stage_cache import StageCache
from polyloc.training.trainer import Trainer
from polyloc.training.workflows import external_merge, shipped_eukaryotes, shipped_prokaryotes

MULTITASK_RECIPE = MultitaskRecipe()
_NETWORK_TRAINING_DATA = {
    "the networks behind language-model, targeting and membrane": (
        "DeepLoc 2.0's, MULocDeep's, MUTarget's, TargetP 2.0's, SignalP 6.0's, TMbed's and "
        "DeepTMHMM's sets, UniProt's human proteins, and the prokaryotic location sets"
    )
}


def train_shipped_model(
    data_directory: Path, output_directory: Path, stage_cache: StageCache, settings: Settings
) -> None:
    """Fit the networks, both domains and the organism classifier, and write the model."""
    validate_output_directory(output_directory)
    data = PublishedData(data_directory, stage_cache)
    multitask_trainer = MultitaskTrainer(data, MULTITASK_RECIPE, stage_cache, settings)
    networks = create_networks(multitask_trainer)
    teacher = MultitaskTeacher(multitask_trainer.teacher_fingerprint, multitask_trainer)
    # No shipped element reads the frozen encoder. Users' own models inherit it.
    window = Window()
    encoder = create_cached_encoder(
        ESM2_8M, window, lambda: OnnxEncoder(prepare_graph(ESM2_8M, settings), window), stage_cache
    )

    entries, trainers, integrator_trainers = {}, {}, {}
    for corpus, recipes, modes, experimental_mask in (
        (
            data.eukaryotic_corpus,
            shipped_eukaryotes.create_recipes(networks, teacher),
            shipped_eukaryotes.MODES,
            None,
        ),
        (
            data.prokaryotic_corpus,
            shipped_prokaryotes.create_recipes(networks),
            shipped_prokaryotes.MODES,
            shipped_prokaryotes.build_experimental_mask(data),
        ),
    ):
        domain = corpus.domain
        entries[domain] = DomainEntry(
            compartments=corpus.compartments, organisms=corpus.organisms, modes=modes
        )
        trainers[domain] = Trainer(corpus, recipes, encoder, stage_cache)
        elements = trainers[domain].fit_elements(list_element_keys(entries[domain]))
        integrator_trainers[domain] = IntegratorTrainer(
            corpus, elements, stage_cache, experimental_mask=experimental_mask
        )

    manifest = Manifest(
        name="polyloc",
        encoder=ESM2_8M,
        window=window,
        domains=entries,
        training_data=_NETWORK_TRAINING_DATA
        | shipped_eukaryotes.TRAINING_DATA
        | shipped_prokaryotes.TRAINING_DATA
        | external_merge.TRAINING_DATA,
        quality={
            "eukaryote": shipped_eukaryotes.compute_metrics(
                trainers["eukaryote"], integrator_trainers["eukaryote"], networks
            ),
            "prokaryote": shipped_prokaryotes.compute_metrics(
                data, trainers["prokaryote"], integrator_trainers["prokaryote"]
            ),
        },
    )
    classifier_directory = shipped_prokaryotes.fit_organism_classifier(data)
    extra_files = {CLASSIFIER_PATH: get_classifier_path(classifier_directory, None)}
    extra_files |= external_merge.fit_merges(entries, integrator_trainers, data)
    write_model(
        output_directory,
        manifest,
        integrator_trainers,
        {name: network.export_final_fit() for name, network in networks.items()},
        extra_files,
    )
