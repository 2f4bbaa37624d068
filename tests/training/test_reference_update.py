import shutil

import numpy as np

import polyloc
from polyloc.integration.fitted_merge import MERGE_FILE
from polyloc.model.loader import load_model
from polyloc.model.manifest import read_manifest, write_manifest
from polyloc.training.data.labels import LabelSource, read_labeled_proteins
from polyloc.training.stage_cache import StageCache
from polyloc.training.workflows.reference_update import enlarge_reference, read_reference_entries
from tests.support.training import write_label_table


def test_enlarged_reference_finds_new_proteins_and_masks_own_fold(
    custom_model, labelled_rows, tmp_path
):
    base_directory = shutil.copytree(custom_model.model_directory, tmp_path / "base")
    merge_path = f"eukaryote/modes/standard/{MERGE_FILE}"
    (base_directory / merge_path).write_text("merge")
    write_manifest(base_directory, read_manifest(base_directory))
    base_model = load_model(base_directory)
    domain = base_model.domains["eukaryote"]
    training_proteins = read_labeled_proteins(LabelSource(custom_model.table_path), "eukaryote")
    rows = [*labelled_rows.training, *labelled_rows.test[:30]]
    table_path = write_label_table(tmp_path / "reference.csv", rows)
    entries = read_reference_entries(LabelSource(table_path), domain)
    output_directory, stage_cache = tmp_path / "model", StageCache(custom_model.cache_directory, 1)
    enlarge_reference(
        base_model, domain, training_proteins, entries, "reference", output_directory, stage_cache
    )

    assert (output_directory / merge_path).read_text() == "merge"
    accession, label, sequence = labelled_rows.test[0]
    (before,) = polyloc.predict([sequence], model=custom_model.model_directory)
    (after,) = polyloc.predict([sequence], model=output_directory)
    assert accession not in str(before.opinions["homology"].evidence)
    assert after.opinions["homology"].evidence["hits"][0]["accession"] == accession
    assert after.locations[0] == label.lower()
    # Every training protein is in the reference, yet few have a hit out of fold.
    new_domain = load_model(output_directory).domains["eukaryote"]
    blocks = new_domain.get_stored_blocks("homology")
    assert max(blocks["real"][:, 0].mean(), blocks["truncated"][:, 0].mean()) < 0.3
    np.testing.assert_equal(new_domain.held_out_arrays, domain.held_out_arrays)
    np.testing.assert_equal(
        new_domain.get_stored_blocks("composition"), domain.get_stored_blocks("composition")
    )
