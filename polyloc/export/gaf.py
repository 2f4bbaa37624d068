"""GO Annotation File 2.2 export: one row per compartment or sub-location, with the code IEA."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime

from polyloc.export.buffering import encode_blocks
from polyloc.export.comments import iter_origin_comments
from polyloc.export.delimited import escape_formula
from polyloc.pipeline.annotations import MIN_SUPPORTING_SCORE, get_go_terms
from polyloc.prediction import Prediction, Provenance

_UNIPROT_ID = re.compile(r"(?:sp|tr)\|([^|]+)\|")
_GENE_FIELD = re.compile(r"\sGN=(\S+)")
_TAXON_FIELD = re.compile(r"\sOX=(\d+)")
# NCBI taxonomy ids, for a record whose header has none.
_GROUP_TAXA = {
    "eukaryote": 2759,
    "animal": 33208,
    "plant": 33090,
    "fungus": 4751,
    "gram-negative": 2,
    "gram-positive": 2,
    "archaea": 2157,
}


def write_gaf(
    provenance: Provenance, predictions: Iterable[Prediction], warnings: Sequence[str]
) -> Iterator[bytes]:
    """Yield the file, without weak calls or sub-locations: a row cannot express low confidence."""
    return encode_blocks(_iter_lines(provenance, predictions, datetime.now(UTC).date()))


def _iter_lines(
    provenance: Provenance, predictions: Iterable[Prediction], today: date
) -> Iterator[str]:
    yield f"!gaf-version: 2.2\n!generated-by: polyloc\n!date-generated: {today}\n"
    yield from iter_origin_comments(provenance, prefix="!")
    date_text = f"{today:%Y%m%d}"
    for prediction in predictions:
        if prediction.weak:
            continue
        header, organism = prediction.protein.header, provenance.get_organism(prediction)
        uniprot_id = _UNIPROT_ID.match(prediction.id)
        object_id = uniprot_id[1] if uniprot_id else prediction.id
        gene, taxon = _GENE_FIELD.search(header), _TAXON_FIELD.search(header)
        sublocation_terms = (
            call.go for call in prediction.sublocations if call.score >= MIN_SUPPORTING_SCORE
        )
        for go_id in (*get_go_terms(prediction, organism), *sublocation_terms):
            cells = [
                "UniProtKB" if uniprot_id else "local",
                escape_formula(object_id),
                escape_formula(gene[1] if gene else object_id),
                "located_in",
                go_id,
                f"polyloc:{provenance.polyloc_version}",
                "IEA",
                f"polyloc:{provenance.model_id}",
                "C",
                "",
                escape_formula(prediction.id.rpartition("|")[2]) if uniprot_id else "",
                "protein",
                f"taxon:{taxon[1] if taxon else _GROUP_TAXA[organism]}",
                date_text,
                "polyloc",
                "",
                "",
            ]
            yield "\t".join(cells) + "\n"
