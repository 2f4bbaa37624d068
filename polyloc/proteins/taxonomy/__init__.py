"""Reads the organism group that a header states, with tables derived from the NCBI Taxonomy.

`scripts/build_taxonomy.py` writes the tables.
"""

import lzma
import re
from functools import cache
from pathlib import Path

from polyloc.proteins.aliases import MAX_SCANNED_CHARACTERS
from polyloc.proteins.organisms import PROKARYOTES

IDS_PATH = Path(__file__).with_name("ids.xz")
"""One byte per taxon id: an index into `GROUP_BY_CODE`."""
NAMES_PATH = Path(__file__).with_name("names.xz")
"""One line per item of `GROUP_BY_CODE`, with its names separated by commas."""
GROUP_BY_CODE = (
    None,
    "eukaryote",
    "animal",
    "plant",
    "fungus",
    "gram-negative",
    "gram-positive",
    "archaea",
)

_TAXON_ID_FIELD = re.compile(r"[ \t](?:OX|TaxID)=([0-9]{1,9})\b")
_NAME_FIELD = re.compile(r"(?:[ \t]OS|[ \t]Tax|\[organism)=(.{1,80})")
# NCBI's name is the last bracket, and may contain one. `[key=value]` tags may follow it.
_FINAL_BRACKET = re.compile(
    r" \[((?:\[\w{1,40}\])?[^\[\]=]{1,200})\]\.?(?: \[\w{1,40}=[^\[\]]{0,200}\]){0,9}\s{0,9}$"
)
_BINOMIAL = re.compile(
    r"(?:Candidatus |uncultured |unclassified )?\[?([A-Z][a-z]+)\b\]?(?: (?:x )?([a-z]+)\b)?"
)
# Words such as Alpha, Beta and Major are genera too.
_DESCRIPTION_WORDS = re.compile(r"\b(?:chain|domain|form|isoform|protein|subunit|type|variant)\b")


def parse_header_organism(header: str) -> str | None:
    """Return the key of `ORGANISMS` for the header's `OX=`, `OS=` or `[organism]`, if known."""
    header = header[:MAX_SCANNED_CHARACTERS]
    id_field = _TAXON_ID_FIELD.search(header)
    if id_field and (group := _find_group_by_id(int(id_field[1]))):
        return group
    if name_field := _NAME_FIELD.search(header):
        return _find_group_by_name(*parse_binomial(name_field[1]))
    bracket = _FINAL_BRACKET.search(header)
    if not bracket or _DESCRIPTION_WORDS.search(bracket[1]):
        return None
    genus, epithet = parse_binomial(bracket[1])
    group = _find_group_by_name(genus, epithet)
    # Only RefSeq's multispecies records of prokaryotes name no species.
    return group if epithet or group in PROKARYOTES else None


def parse_binomial(name: str) -> tuple[str, str]:
    """Return the genus and the epithet at the start of `name`. A missing one is empty."""
    match = _BINOMIAL.match(name)
    return (match[1], match[2] or "") if match else ("", "")


def _find_group_by_id(taxon_id: int) -> str | None:
    codes = _read_table(IDS_PATH)
    return GROUP_BY_CODE[codes[taxon_id]] if taxon_id < len(codes) else None


def _find_group_by_name(genus: str, epithet: str) -> str | None:
    group_by_name = _load_names()
    return group_by_name.get(f"{genus} {epithet}") or group_by_name.get(genus)


@cache
def _load_names() -> dict[str, str | None]:
    group_by_name: dict[str, str | None] = {}
    for group, line in zip(GROUP_BY_CODE, _read_table(NAMES_PATH).splitlines(), strict=True):
        group_by_name |= dict.fromkeys(filter(None, line.decode().split(",")), group)
    return group_by_name


@cache
def _read_table(path: Path) -> bytes:
    return lzma.decompress(path.read_bytes())
