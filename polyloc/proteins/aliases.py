"""The names by which a user refers to a record: its id, accession and gene name."""

import re

MAX_SCANNED_CHARACTERS = 2_000
_UNIPROT_ID = re.compile(r"(?:sp|tr)\|([^|]+)\|([^|]+)")
_VERSION_SUFFIX = re.compile(r"((?:[anwxy]p_|[a-z]{3}\d|ens[a-z]+)\d+)\.\d+")
# UniProt's, NCBI's and Ensembl's header fields.
_GENE_FIELD = re.compile(
    r"[\s\[](?:gn=|gene=|locus_tag=|gene_symbol:|gene:)([^\s\]]+)", re.IGNORECASE
)
_DELIMITERS_TO_SPACES = bytes.maketrans(b"|=:].", b"     ")


def parse_gene_name(header: str) -> str:
    """Return the gene name in a FASTA header, or "". Ensembl's symbol precedes its gene id."""
    fields = _GENE_FIELD.finditer(header[:MAX_SCANNED_CHARACTERS])
    best_field = min(fields, key=lambda field: "symbol:" not in field[0], default=None)
    return best_field[1] if best_field else ""


def parse_aliases(header: str) -> set[str]:
    """Return the case-folded id, accession, entry name and gene names in a FASTA header."""
    text = header[:MAX_SCANNED_CHARACTERS].casefold()
    aliases = {*text.split(maxsplit=1)[:1], *_GENE_FIELD.findall(text)}
    if uniprot_id := _UNIPROT_ID.match(text.partition(" ")[0]):
        aliases.update(uniprot_id.groups())
    return aliases | {match[1] for match in map(_VERSION_SUFFIX.fullmatch, aliases) if match}


def split_tokens(text: str) -> list[bytes]:
    """Split at each possible end of an alias. An alias's tokens are all among its header's."""
    words = " ".join(text[:MAX_SCANNED_CHARACTERS].casefold().split())
    return words.encode(errors="replace").translate(_DELIMITERS_TO_SPACES).split(b" ")
