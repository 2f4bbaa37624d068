"""FASTA export, with the call appended to each header. Skipped records are omitted."""

from collections.abc import Iterable, Iterator, Sequence

from polyloc.export.buffering import encode_blocks
from polyloc.pipeline.annotations import get_go_terms
from polyloc.prediction import Prediction, Provenance
from polyloc.proteins.fasta import format_fasta_record


def write_full_length_fasta(
    provenance: Provenance, predictions: Iterable[Prediction], warnings: Sequence[str]
) -> Iterator[bytes]:
    """Yield the full-length sequences."""
    return encode_blocks(
        _format_record(prediction, provenance.get_organism(prediction), 0)
        for prediction in predictions
    )


def write_mature_fasta(
    provenance: Provenance, predictions: Iterable[Prediction], warnings: Sequence[str]
) -> Iterator[bytes]:
    """Yield the sequences without their predicted signal or transit peptide."""
    return encode_blocks(
        _format_record(
            prediction, provenance.get_organism(prediction), prediction.cleavage_site or 0
        )
        for prediction in predictions
    )


def _format_record(prediction: Prediction, organism: str, start_index: int) -> str:
    protein = prediction.protein
    sequence = protein.sequence[start_index:]
    if not sequence:
        return ""
    tags = {
        "record": str(protein.record),
        "locations": "|".join(prediction.locations),
        "go": "|".join(get_go_terms(prediction, organism)),
        "group": prediction.organism,
        "residues": f"{start_index + 1}-{len(protein.sequence)}" if start_index else "",
    }
    tag_text = " ".join(f"[{name}={value}]" for name, value in tags.items() if value)
    return format_fasta_record(f"{protein.header or protein.id} {tag_text}", sequence)
