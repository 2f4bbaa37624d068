"""The summaries of SignalP and TargetP, and SignalP's GFF3."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from polyloc.annotation import TARGETING_ELEMENT
from polyloc.elements.features import FEATURE_KINDS, SIGNAL_PEPTIDE_KINDS
from polyloc.elements.opinion import Feature
from polyloc.export.buffering import encode_blocks
from polyloc.export.comments import iter_origin_comments
from polyloc.export.delimited import escape_leading_id
from polyloc.prediction import Prediction, Provenance
from polyloc.proteins.organisms import PROKARYOTES
from polyloc.report.formatting import get_organism_compartments


@dataclass(frozen=True)
class _Layout:
    name: str
    organism_label: str
    columns: Mapping[str, str]
    """The probability columns in order, keyed by peptide abbreviation or "none"."""
    has_short_calls: bool = False
    """Whether a call omits the parenthesis of its column name, and a site its residues."""


_SIGNALP_EUKARYOTE = _Layout("SignalP-5.0", "Eukarya", {"SP": "SP(Sec/SPI)", "none": "OTHER"})
_SIGNALP_PROKARYOTE = _Layout(
    "SignalP-6.0",
    "Other",
    {
        "none": "OTHER",
        "SP": "SP(Sec/SPI)",
        "lipo": "LIPO(Sec/SPII)",
        "Tat": "TAT(Tat/SPI)",
        "Tat-lipo": "TATLIPO(Tat/SPII)",
        "pilin": "PILIN(Sec/SPIII)",
    },
    has_short_calls=True,
)
# TargetP's builds use both negative labels. Predector expects this one in each layout.
_TARGETP_NON_PLANT = _Layout("TargetP-2.0", "Non-Plant", {"none": "noTP", "SP": "SP", "mTP": "mTP"})
_TARGETP_PLANT = _Layout(
    "TargetP-2.0",
    "Plant",
    {"none": "OTHER", "SP": "SP", "mTP": "mTP", "cTP": "cTP", "luTP": "luTP"},
)


def write_signalp(
    provenance: Provenance, predictions: Iterable[Prediction], warnings: Sequence[str]
) -> Iterator[bytes]:
    """Yield SignalP 6's layout if there are prokaryotes, or else 5's, which more programs read."""
    is_eukaryotic = {*provenance.organisms}.isdisjoint(PROKARYOTES)
    layout = _SIGNALP_EUKARYOTE if is_eukaryotic else _SIGNALP_PROKARYOTE
    return encode_blocks(_iter_summary_lines(layout, provenance, predictions))


def write_targetp(
    provenance: Provenance, predictions: Iterable[Prediction], warnings: Sequence[str]
) -> Iterator[bytes]:
    """Yield TargetP 2's layout, with plastid columns if the organism can have plastids."""
    lacks_plastids = "plastid" not in get_organism_compartments(provenance)
    layout = _TARGETP_NON_PLANT if lacks_plastids else _TARGETP_PLANT
    return encode_blocks(_iter_summary_lines(layout, provenance, predictions))


def write_signalp_gff3(
    provenance: Provenance, predictions: Iterable[Prediction], warnings: Sequence[str]
) -> Iterator[bytes]:
    """Yield one row per signal peptide and no other, since Trinotate counts every row as one."""
    return encode_blocks(_iter_gff3_lines(provenance, predictions))


def _iter_gff3_lines(provenance: Provenance, predictions: Iterable[Prediction]) -> Iterator[str]:
    yield "##gff-version 3\n"
    yield from iter_origin_comments(provenance)
    for prediction in predictions:
        peptide = prediction.peptide
        if peptide and peptide.kind in SIGNAL_PEPTIDE_KINDS:
            # The id is not percent-encoded, because Trinotate joins on it without decoding.
            yield (
                f"{escape_leading_id(prediction.id)}\tpolyloc\t"
                f"{FEATURE_KINDS[peptide.kind].sequence_ontology}\t1\t{peptide.end}\t"
                f"{_get_probability(peptide)}\t.\t.\t.\n"
            )


def _iter_summary_lines(
    layout: _Layout, provenance: Provenance, predictions: Iterable[Prediction]
) -> Iterator[str]:
    # funannotate selects its parser by the start of this line.
    yield f"# {layout.name} format, predicted by polyloc\tOrganism: {layout.organism_label}\n"
    yield from iter_origin_comments(provenance)
    yield "\t".join(["# ID", "Prediction", *layout.columns.values(), "CS Position\n"])
    for prediction in predictions:
        if (signal := prediction.signal) is None:
            continue
        peptide = prediction.peptide if signal in layout.columns else None
        called_class = signal if peptide else "none"
        call = layout.columns[called_class]
        probabilities = _compute_probabilities(layout, prediction, peptide)
        cells = [
            escape_leading_id(prediction.id),
            call.partition("(")[0] if layout.has_short_calls else call,
            *(f"{probabilities[name]:.6f}" for name in layout.columns),
            _format_cleavage_site(layout, prediction.protein.sequence, peptide) if peptide else "",
        ]
        yield "\t".join(cells) + "\n"


def _compute_probabilities(
    layout: _Layout, prediction: Prediction, peptide: Feature | None
) -> dict[str, float]:
    """Return a probability per column. They sum to 1, and no uncalled peptide outranks the call."""
    measures = prediction.opinions[TARGETING_ELEMENT].measures
    probabilities = {name: measures.get(name, 0.0) for name in layout.columns if name != "none"}
    negative_probability = max(1 - sum(probabilities.values()), 0.0)
    if peptide is None:
        # A class that outranks the negative one was rejected by the annotation step.
        probabilities = {
            name: value if value < negative_probability else 0.0
            for name, value in probabilities.items()
        }
    else:
        called_class = FEATURE_KINDS[peptide.kind].abbreviation
        called_probability = _get_probability(peptide)
        uncalled_sum = (
            negative_probability + sum(probabilities.values()) - probabilities[called_class]
        )
        scale = (1 - called_probability) / (uncalled_sum or 1)
        probabilities = {name: value * scale for name, value in probabilities.items()}
        probabilities[called_class] = called_probability
    return probabilities | {"none": max(1 - sum(probabilities.values()), 0.0)}


def _get_probability(peptide: Feature) -> float:
    """Return 1 for a peptide that a rule found, since the layouts require a number."""
    return 1.0 if peptide.probability is None else peptide.probability


def _format_cleavage_site(layout: _Layout, sequence: str, peptide: Feature) -> str:
    end = peptide.end
    residues = f" {sequence[max(end - 3, 0) : end]}-{sequence[end : end + 2] or 'X'}."
    context = "" if layout.has_short_calls else residues
    return f"CS pos: {end}-{end + 1}.{context} Pr: {_get_probability(peptide):.4f}"
