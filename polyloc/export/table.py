"""The columns and rows that TSV, CSV and XLSX share: one row per input record."""

from polyloc.export.topology_notation import format_topology, select_segments
from polyloc.pipeline.annotations import get_go_terms, get_membrane_type, get_motif_kinds
from polyloc.prediction import Prediction, Provenance

type Cell = str | int | float | None

_COMPARTMENT_COLUMN_SUFFIXES = {
    "": "The score, from 0 to 1.",
    "_p": "The p-value of that score.",
    "_q": "The p-value, corrected for the number of proteins in the file (Benjamini-Hochberg).",
    "_precision": "The fraction of held-out proteins with a similar score that are located there.",
}
_LEADING_COLUMNS = {
    "id": "The first word of the FASTA header.",
    "locations": "The call, highest score first, joined by |.",
}
_ANNOTATION_COLUMNS = {
    "signal": "The kind of signal or transit peptide, or none.",
    "cleavage_site": "The last residue of that peptide.",
    "tm_helices": "The number of transmembrane helices.",
    "note": "Why a record was skipped, what was changed in reading it, or what its result lacks.",
    "go": "The Gene Ontology identifiers of the call, joined by |.",
    "membrane_type": "Soluble, peripheral, lipid-anchored, GPI-anchored or transmembrane.",
    "motifs": "The kinds of sorting motif found, joined by |.",
}
_INPUT_COLUMNS = {
    "organism": "The organism group that the prediction is for.",
    "length": "The number of residues.",
    "record": "The position in the input, from 1. It distinguishes records that share an id.",
    "header": "The whole FASTA header.",
}
_DETAIL_COLUMNS = {
    "signal_probability": "The probability of the signal or transit peptide.",
    "topology": "The membrane segments and the sides between them, as in o25-47i.",
    "motif_positions": "Each motif as kind:start-end, joined by |.",
    "weak": "True if no score reaches its threshold, so that the call is only the likeliest one.",
    "membrane_subtype": "The kind of transmembrane protein or lipid anchor, such as type I.",
    "omega_site": "The residue that carries the GPI anchor.",
    "sublocations": "The parts of the called compartments, such as er_lumen, joined by |.",
    "sublocation_go": "Their Gene Ontology identifiers, joined by |.",
    "sublocation_precisions": "How often each was right for held-out proteins of its compartment.",
    "alternative_organism": "A second group that the protein may be in, if that changes the call.",
    "alternative_locations": "The call in that group, joined by |.",
}
COLUMN_DESCRIPTIONS = {
    **_LEADING_COLUMNS,
    **{
        f"<compartment>{suffix}": description
        for suffix, description in _COMPARTMENT_COLUMN_SUFFIXES.items()
    },
    **_ANNOTATION_COLUMNS,
    **_INPUT_COLUMNS,
    **_DETAIL_COLUMNS,
}


def get_column_names(provenance: Provenance) -> list[str]:
    """Return the header row for the compartments of `provenance`."""

    def expand_suffixes(*suffixes: str) -> list[str]:
        return [name + suffix for suffix in suffixes for name in provenance.compartments]

    return [
        *_LEADING_COLUMNS,
        *expand_suffixes("", "_p", "_q"),
        *_ANNOTATION_COLUMNS,
        *expand_suffixes("_precision"),
        *_INPUT_COLUMNS,
        *_DETAIL_COLUMNS,
    ]


def build_row(provenance: Provenance, prediction: Prediction) -> list[Cell]:
    """Return the cells of `prediction` in the order of `get_column_names`; None is empty."""
    compartments = provenance.compartments
    protein, annotation = prediction.protein, prediction.annotation
    organism, alternative = provenance.get_organism(prediction), prediction.alternative
    motif_kinds = get_motif_kinds(prediction)
    motif_positions = (
        f"{motif.kind}:{motif.start}-{motif.end}"
        for _, motif in annotation.motifs
        if motif.kind in motif_kinds
    )
    return [
        protein.id,
        "|".join(prediction.locations),
        *map(prediction.scores.get, compartments),
        *map(prediction.p_values.get, compartments),
        *map(prediction.q_values.get, compartments),
        prediction.signal,
        prediction.cleavage_site,
        prediction.tm_helices,
        prediction.note,
        "|".join(get_go_terms(prediction, organism)),
        get_membrane_type(prediction),
        "|".join(motif_kinds),
        *map(prediction.precisions.get, compartments),
        organism,
        len(protein.sequence) or None,
        protein.record,
        protein.header,
        annotation.peptide.probability if annotation.peptide else None,
        format_topology(select_segments(annotation.topology, "helix", "strand")),
        "|".join(dict.fromkeys(motif_positions)),
        str(prediction.weak).lower() if prediction.locations else None,
        annotation.membrane_subtype,
        annotation.omega_site,
        "|".join(call.name for call in prediction.sublocations),
        "|".join(call.go for call in prediction.sublocations),
        "|".join(str(call.precision) for call in prediction.sublocations),
        alternative.organism if alternative else None,
        "|".join(alternative.locations) if alternative else None,
    ]
