"""Readers of the prokaryotic data sets. docs/training.md lists their sources."""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path

from Bio.SeqIO.FastaIO import SimpleFastaParser

from polyloc.core.files import read_lines
from polyloc.errors import InputError
from polyloc.evaluation.data_files import read_csv_rows, require_file
from polyloc.proteins.organisms import ORGANISMS, PROKARYOTES
from polyloc.proteins.residues import MIN_RESIDUES
from polyloc.training.data.eukaryotic import load_fasta
from polyloc.training.data.records import (
    LabeledProtein,
    ProkaryoticProtein,
    TargetingExample,
    TopologyExample,
)

PSORTB_DIRECTORY = Path("/usr/lib/psort/conf/analysis/sclblast")

_GRAM_NEGATIVE, _GRAM_POSITIVE, _ARCHAEA = PROKARYOTES
COMPARTMENT_BY_LABEL = {
    "cytoplasm": "cytoplasm",
    "cytoplasmic": "cytoplasm",
    "cytoplasmicmembrane": "cell_membrane",
    "inner membrane": "cell_membrane",
    "plasma membrane": "cell_membrane",
    "periplasm": "periplasm",
    "periplasmic": "periplasm",
    "outermembrane": "outer_membrane",
    "outer membrane": "outer_membrane",
    "cellwall": "cell_wall",
    "extracellular": "extracellular",
    "secreted": "extracellular",
    "fimbrium": "extracellular",
}
_DEEPLOCPRO_GROUPS = {"negative": _GRAM_NEGATIVE, "positive": _GRAM_POSITIVE, "archaea": _ARCHAEA}
_SIGNALP_PEPTIDES = {"NO_SP": "none", "SP": "SP", "LIPO": "lipo", "TAT": "Tat", "TATLIPO": "Tat"}
# LocTree3 has no Gram labels. These are model-labelled, by the UniProt codes of common genera.
_SPECIES_PATTERNS = {
    _GRAM_POSITIVE: re.compile(
        "BAC(?!FR|FN|TN|V8)|STR|STA[AEHSC]|LAC|CLO|LIS|COR|MYC(?:T|B|L|S[2MJK]|A1)|ENTF|BIF|PAE"
    ),
    _GRAM_NEGATIVE: re.compile(
        "ECO|SAL[TPCAEDGHNS]|PSE|HAE|YER|RHI|VIB|SHI|NEI|SHE|KLE|BOR|RIC|HEL[PHA]|ERW|BUR|AZO|XAN"
        "|SER|CUP|BRU|BUC|BRA|RAL|LEG|CIT|CAU|CAM|CHL|SYN[YEPS]|PAR|DIC|AER[HS]|FRAT|MYX|AGR"
    ),
}
# 75% of the proteins are cytoplasmic, in a few large families, so they are subsampled.
_CYTOPLASM_SUBSAMPLING_FACTOR = 3
# Beta barrels are 2% of the topology examples, so they are oversampled.
_EXTRA_BARREL_COPIES = 3


def load_loctree3(data_directory: Path) -> Iterator[ProkaryoticProtein]:
    """Load LocTree3's bacterial and archaeal sets."""
    for domain in ("bacteria", "archaea"):
        for protein in load_fasta(data_directory / f"prokaryotes/loctree3_{domain}.fasta.gz"):
            entry_name, label, *_ = protein.header.split("#")
            group = _ARCHAEA if domain == "archaea" else _infer_gram_type(entry_name, label)
            locations = frozenset({COMPARTMENT_BY_LABEL[label]})
            yield ProkaryoticProtein(entry_name, protein.sequence, locations, group)


def load_psortb() -> Iterator[ProkaryoticProtein]:
    """Load PSORTb's reference sets.

    The Gram-negative file also holds other groups' proteins, so a protein that it shares with
    another file gets no group.
    """
    if not PSORTB_DIRECTORY.is_dir():
        raise InputError(
            f"The directory {PSORTB_DIRECTORY} does not exist. Install Debian's psortb package."
        )
    negative, positive, archaeal = (
        _read_psortb_headers(PSORTB_DIRECTORY / name / "sclblast")
        for name in ("gramneg", "grampos", "archaea")
    )
    for sequence, header in (archaeal | positive | negative).items():
        labels = header.partition("[")[2].partition("]")[0].lower().split(",")
        if sequence in negative:
            group = None if sequence in positive or sequence in archaeal else _GRAM_NEGATIVE
        else:
            group = _GRAM_POSITIVE if sequence in positive else _ARCHAEA
        locations = frozenset(COMPARTMENT_BY_LABEL[label] for label in labels)
        yield ProkaryoticProtein(header.split()[0], sequence, locations, group)


def load_prokaryotic_proteins(data_directory: Path) -> list[ProkaryoticProtein]:
    """Merge PSORTb's and LocTree3's sets by sequence. PSORTb's labels take precedence."""
    protein_by_sequence: dict[str, ProkaryoticProtein] = {}
    for protein in (*load_psortb(), *load_loctree3(data_directory)):
        first = protein_by_sequence.get(protein.sequence, protein)
        protein_by_sequence[protein.sequence] = replace(first, group=first.group or protein.group)
    return list(protein_by_sequence.values())


def load_deeplocpro_benchmark(data_directory: Path) -> list[LabeledProtein]:
    """Load DeepLocPro's benchmark, with its published folds."""
    return [
        LabeledProtein(
            row["accession"],
            row["sequence"],
            frozenset({COMPARTMENT_BY_LABEL[row["location"].lower()]}),
            _DEEPLOCPRO_GROUPS[row["group"]],
            int(row["fold"]),
        )
        for row in read_csv_rows(data_directory / "prokaryotes/deeplocpro_benchmark.csv.gz")
    ]


def load_signalp6(data_directory: Path) -> list[TargetingExample]:
    """Load SignalP 6.0's prokaryotic entries, except pilins. Each has at most 70 residues."""
    examples = []
    with require_file(data_directory / "signals/signalp6.3line.gz").open("rb") as file:
        for header, sequence, labels in batched(read_lines(file), 3, strict=True):
            accession, group, signal_type, _ = header[1:].split("|")
            if group != "EUKARYA" and (peptide := _SIGNALP_PEPTIDES.get(signal_type)):
                cleavage_site = len(labels) - len(labels.lstrip("SLT"))
                examples.append(
                    TargetingExample(accession, sequence, peptide, cleavage_site, is_plant=False)
                )
    return examples


def load_fesc(data_directory: Path) -> list[ProkaryoticProtein]:
    """Load FESC-PSL's set, which has no accessions."""
    return [
        ProkaryoticProtein(
            "", row["sequence"], frozenset(row["locations"].split("|")), row["group"]
        )
        for row in read_csv_rows(data_directory / "prokaryotes/fesc_psl.csv.gz")
    ]


def subsample_cytoplasm(proteins: Iterable[ProkaryoticProtein]) -> list[ProkaryoticProtein]:
    return [
        protein
        for protein in proteins
        if protein.locations != {"cytoplasm"}
        or _hash_sequence(protein.sequence) % _CYTOPLASM_SUBSAMPLING_FACTOR == 0
    ]


def rebalance_topologies(examples: Sequence[TopologyExample]) -> list[TopologyExample]:
    """Drop half of the examples without a segment or a signal peptide, and repeat the barrels."""
    retained = [
        example
        for example in examples
        if {*"MBS"} & {*example.labels} or _hash_sequence(example.sequence) % 2
    ]
    barrels = [example for example in examples if "B" in example.labels]
    return retained + _EXTRA_BARREL_COPIES * barrels


def _read_psortb_headers(path: Path) -> dict[str, str]:
    """Return the headers by sequence. Four records hold a stray `^`, which counts as unknown."""
    with require_file(path).open(encoding="latin-1") as file:
        records = list(SimpleFastaParser(file))
    return {
        sequence.replace("^", "X"): header
        for header, sequence in records
        if len(sequence) - sequence.count("X") >= MIN_RESIDUES
    }


def _infer_gram_type(entry_name: str, label: str) -> str | None:
    """Infer the group from the location `label`, or from the species code in `entry_name`."""
    if label in ("periplasm", "outer membrane"):
        return _GRAM_NEGATIVE
    species_code = entry_name.rpartition("_")[2]
    return next(
        (group for group, pattern in _SPECIES_PATTERNS.items() if pattern.match(species_code)), None
    )


def assign_organism(protein: ProkaryoticProtein) -> str:
    """Return the protein's group, or Gram-negative if that group lacks one of its compartments.

    Bacteria of unknown Gram type are split by hash, so that both groups have every class.
    """
    group = protein.group or (
        _GRAM_POSITIVE if _hash_sequence(protein.sequence[1:]) % 2 else _GRAM_NEGATIVE
    )
    return _GRAM_NEGATIVE if protein.locations & ORGANISMS[group].absent_compartments else group


def _hash_sequence(sequence: str) -> int:
    """Hash the reversed `sequence`, to be independent of the hash that selects fragments."""
    return zlib.crc32(sequence[::-1].encode())
