"""Writes a small synthetic data directory in the formats of the published training sets.

Each location label enriches two residues, so that elements can learn it from few proteins.
"""

import csv
import gzip
from dataclasses import dataclass
from itertools import cycle, product
from pathlib import Path

import numpy as np

_RESIDUES = list("ACDEFGHIKLMNPQRSTVWY")
_FOLD_COUNT = 5
HUMAN_ACCESSION = "HUMAN0"
# By DeepLoc column: the SCL2205 annotation, and the residues that are enriched.
_EUKARYOTIC_CLASSES = {
    "Cytoplasm": ("Cytoplasm", "DE"),
    "Nucleus": ("Nucleus", "KR"),
    "Extracellular": ("Secreted", "CG"),
    "Cell membrane": ("Membrane", "IV"),
    "Mitochondrion": ("Mitochondrion", "AL"),
    "Plastid": ("Plastid", "ST"),
    "Endoplasmic reticulum": ("ER", "FY"),
    "Lysosome/Vacuole": ("Membrane", "NW"),
    "Golgi apparatus": ("Membrane", "HM"),
    "Peroxisome": ("Peroxisome", "PQ"),
}
# By PSORTb label: the residues that are enriched.
_PROKARYOTIC_CLASSES = {
    "Cytoplasmic": "EK",
    "CytoplasmicMembrane": "FL",
    "Periplasmic": "AQ",
    "OuterMembrane": "GY",
    "Cellwall": "PT",
    "Extracellular": "NS",
}
# Enriched in every prokaryotic class, so that the domains can be distinguished.
_PROKARYOTIC_RESIDUES = "DIW"
_TARGETING_PEPTIDES = {
    "none": "",
    "SP": "MKLLLLALLLALLAAVASA",
    "mTP": "MLRSARRLARRSLRRAFSRY",
    "cTP": "MASSTSSSASSSPSSTSVRA",
    "luTP": "MASSTSSRRDLLALAAALASA",
}
# In TMbed's alphabet.
_TOPOLOGIES = (
    "1" * 20 + "H" * 20 + "2" * 25 + "h" * 20 + "1" * 20,
    "S" * 15 + "1" * 5 + ("B" * 9 + "2" * 6 + "b" * 9 + "1" * 4) * 2,
    "U" * 5 + "1" * 50,
)
_RESIDUES_BY_TOPOLOGY_LABEL = {"H": "LIVF", "B": "YVGT", "S": "LA"}


@dataclass(frozen=True)
class SyntheticDatasets:
    directory: Path
    psortb_directory: Path
    scl2205_rows: list[tuple[str, str, str]]
    """Accession, sequence and annotation."""
    leaked_sequence: str
    """A sequence in `scl2205_rows` that is a close homologue of a test protein."""


def make_eukaryotic_sequence(rng, deeploc_column):
    return _make_sequence(rng, 95, _EUKARYOTIC_CLASSES[deeploc_column][1])


def make_prokaryotic_sequence(rng, psortb_label):
    return _make_sequence(rng, 70, _PROKARYOTIC_CLASSES[psortb_label] + _PROKARYOTIC_RESIDUES)


def write_synthetic_datasets(directory):
    rng = np.random.default_rng(0)
    scl2205_rows = _write_eukaryotic_sets(directory, rng)
    _write_prokaryotic_sets(directory, rng)
    _write_signal_sets(directory, rng)
    _write_topology_sets(directory, rng)
    return SyntheticDatasets(directory, directory / "psortb", scl2205_rows, scl2205_rows[0][1])


def _write_eukaryotic_sets(directory, rng):
    """Write the Swiss-Prot and HPA files, and return the rows that replace SCL2205."""
    swissprot_rows, scl2205_rows = [], []
    kingdoms = cycle(["Viridiplantae", "Metazoa", "Fungi", "Other"])
    for index, (_, fold, column) in enumerate(
        product(range(2), range(_FOLD_COUNT), _EUKARYOTIC_CLASSES)
    ):
        sequence = make_eukaryotic_sequence(rng, column)
        kingdom = "Viridiplantae" if column == "Plastid" else next(kingdoms)
        indicators = {name: int(name == column) for name in _EUKARYOTIC_CLASSES}
        swissprot_rows.append(
            {"ACC": f"E{index}", "Kingdom": kingdom, "Partition": fold, "Sequence": sequence}
            | indicators
        )
        if index % 3 == 0:
            annotation = _EUKARYOTIC_CLASSES[column][0]
            scl2205_rows.append((f"R{index}", _mutate_sequence(rng, sequence), annotation))
    _write_csv(directory / "eukaryotes/swissprot.csv.gz", swissprot_rows)
    _write_csv(
        directory / "eukaryotes/swissprot_deeploc2_prott5.csv.gz",
        [
            {"ACC": row["ACC"]} | {name: 0.1 + 0.8 * row[name] for name in _EUKARYOTIC_CLASSES}
            for row in swissprot_rows
        ],
    )
    _write_auxiliary_sets(directory, rng, swissprot_rows)
    test_sequence = _mutate_sequence(rng, scl2205_rows[0][1])
    _write_csv(
        directory / "eukaryotes/hpa_testset.csv",
        [{"sid": "H0", "Cytoplasm": 1, "fasta": test_sequence}],
    )
    return scl2205_rows


def _write_auxiliary_sets(directory, rng, swissprot_rows):
    """Write the sets that only the multi-task networks and the reference use."""
    _write_csv(
        directory / "eukaryotes/uniloc.csv.gz",
        [
            {
                "locations": "mitochondrion",
                "sublocations": "mitochondrial_matrix",
                "sequence": row["Sequence"],
            }
            for row in swissprot_rows
            if row["Mitochondrion"]
        ],
    )
    comment = "SUBCELLULAR LOCATION: Golgi apparatus membrane {ECO:0000269}; Multi-pass membrane."
    _write_text(
        directory / "eukaryotes/human_uniprot.tsv.gz",
        "Entry\tSubcellular location [CC]\tSequence\n"
        f"{HUMAN_ACCESSION}\t{comment}\t{make_eukaryotic_sequence(rng, 'Golgi apparatus')}\n",
    )
    sequence = _TARGETING_PEPTIDES["mTP"] + _make_sequence(rng, 40)
    _write_csv(
        directory / "signals/muloc_target.csv.gz",
        [{"Entry": "U0", "Kingdom": "fungi", "MOTIF": "1-20:Mitochondrion", "Sequence": sequence}],
    )


def _write_prokaryotic_sets(directory, rng):
    for group, excluded_labels in (
        ("gramneg", {"Cellwall"}),
        ("grampos", {"Periplasmic", "OuterMembrane"}),
        ("archaea", {"Periplasmic", "OuterMembrane"}),
    ):
        labels = [label for label in _PROKARYOTIC_CLASSES if label not in excluded_labels]
        _write_text(
            directory / "psortb" / group / "sclblast",
            "".join(
                f">{group}{index} [{label}]\n{make_prokaryotic_sequence(rng, label)}\n"
                for index, label in enumerate(labels * 6)
            ),
        )
    for domain in ("bacteria", "archaea"):
        sequences = [make_prokaryotic_sequence(rng, "Cytoplasmic") for _ in range(12)]
        _write_text(
            directory / f"prokaryotes/loctree3_{domain}.fasta.gz",
            "".join(
                f">L{index}_{species}#cytoplasm#\n{sequence}\n"
                for index, (sequence, species) in enumerate(
                    zip(sequences, cycle(["ECOLI", "BACSU", "OTHER"]))
                )
            ),
        )
    _write_csv(
        directory / "prokaryotes/deeplocpro_benchmark.csv.gz",
        [
            {"accession": f"T{fold}", "group": "archaea", "fold": fold, "location": "Cytoplasmic"}
            | {"deeplocpro_prediction": "Cytoplasmic"}
            | {"sequence": _mutate_sequence(rng, sequences[fold])}
            for fold in range(_FOLD_COUNT)
        ],
    )
    sequence = make_prokaryotic_sequence(rng, "Periplasmic")
    _write_csv(
        directory / "prokaryotes/fesc_psl.csv.gz",
        [{"group": "gram-negative", "locations": "periplasm", "sequence": sequence}],
    )


def _write_signal_sets(directory, rng):
    targetp_rows = [
        {
            "accession": f"T{index}",
            "plant": int(peptide in ("cTP", "luTP")),
            "peptide": peptide,
            "peptide_length": len(prefix),
            "sequence": _mutate_sequence(rng, prefix, 0.5) + _make_sequence(rng, 40),
        }
        for index, (peptide, prefix) in enumerate([*_TARGETING_PEPTIDES.items()] * 4)
    ]
    _write_csv(directory / "signals/targetp2.csv.gz", targetp_rows)
    _write_text(
        directory / "signals/netgpi.fasta.gz",
        "".join(
            f">G{index}|GPI-anchored={index % 2}\n"
            f"{_make_sequence(rng, 100, 'LS' if index % 2 else '')}\n"
            for index in range(10)
        ),
    )
    _write_text(
        directory / "signals/signalp6.3line.gz",
        "".join(
            f">S{index}|NEGATIVE|{signal_type}|0\n{_make_sequence(rng, 70)}\n"
            f"{(label * 20).ljust(70, 'O')}\n"
            for index, (signal_type, label) in enumerate(
                [("NO_SP", "I"), ("SP", "S"), ("LIPO", "L"), ("TAT", "T")] * 3
            )
        ),
    )


def _write_topology_sets(directory, rng):
    tmbed_rows = [
        {
            "id": f"M{index}",
            "excluded": 0,
            "sequence": _make_membrane_sequence(rng, labels),
            "labels": labels,
            "tmbed_prediction": labels.replace("U", "1"),
        }
        for index, labels in enumerate(_TOPOLOGIES * 4)
    ]
    _write_csv(directory / "topology/tmbed.csv.gz", tmbed_rows)
    # Longer than both the encoder's window and the longest training example.
    long_labels = "P" * 1000
    long_sequence = _make_membrane_sequence(rng, long_labels)
    _write_csv(
        directory / "topology/deeptmhmm.csv.gz",
        [{"accession": "D0", "sequence": long_sequence, "labels": long_labels}],
    )


def _make_sequence(rng, length, enriched_residues=""):
    alphabet = _RESIDUES + list(enriched_residues) * 4
    return "M" + "".join(rng.choice(alphabet, length - 1))


def _make_membrane_sequence(rng, labels):
    return "".join(
        rng.choice(list(_RESIDUES_BY_TOPOLOGY_LABEL.get(label.upper(), _RESIDUES)))
        for label in labels
    )


def _mutate_sequence(rng, sequence, mutation_rate=0.1):
    return "".join(
        rng.choice(_RESIDUES) if index and rng.random() < mutation_rate else residue
        for index, residue in enumerate(sequence)
    )


def _open_for_writing(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return (gzip.open if path.suffix == ".gz" else open)(path, "wt", newline="")


def _write_text(path, text):
    with _open_for_writing(path) as file:
        file.write(text)


def _write_csv(path, rows):
    with _open_for_writing(path) as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
