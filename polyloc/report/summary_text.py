"""Sentences that state a protein's call and its evidence."""

from collections.abc import Iterator

from polyloc.core.text import format_count, join_words
from polyloc.elements.features import FEATURE_KINDS
from polyloc.pipeline.annotations import classify_agreement, get_motif_kinds, is_supported_motif
from polyloc.prediction import Prediction, Provenance
from polyloc.report.evidence import collect_homologues
from polyloc.report.formatting import (
    decapitalize_label,
    format_compartment,
    format_location_phrase,
    format_location_phrases,
    format_percent,
    format_score,
)
from polyloc.report.method_explanation import collect_ballots, explain_call

_AGREEMENT_PREFIXES = {"agrees": "Elements that back the call", "differs": "Pointing elsewhere"}


def summarize_prediction(prediction: Prediction, provenance: Provenance | None = None) -> list[str]:
    """Return sentences on the call, then on its evidence. An unscored protein has none."""
    if not prediction.locations:
        return []
    ballots = collect_ballots(provenance, prediction) if provenance else {}
    sentences = [
        _describe_call(prediction),
        *(_describe_sublocations(prediction, name) for name in prediction.locations),
        _describe_features(prediction),
        _describe_membrane_type(prediction),
        _describe_homologues(prediction),
        *(explain_call(provenance, prediction, ballots) if provenance else ()),
        "" if ballots else _describe_agreement(prediction),
    ]
    return [sentence for sentence in sentences if sentence]


def describe_sorting_signals(prediction: Prediction) -> Iterator[str]:
    """Yield a noun phrase for each sorting signal, starting with any cleaved peptide."""
    if peptide := prediction.peptide:
        yield _add_article(FEATURE_KINDS[peptide.kind].label)
    if helix_count := prediction.tm_helices:
        yield format_count(helix_count, "transmembrane helix", "transmembrane helices")
    annotation = prediction.annotation
    if annotation.membrane_subtype == "beta-barrel":
        yield "a membrane barrel"
    if annotation.membrane_type == "GPI-anchored":
        yield "a GPI anchor"
    for kind in get_motif_kinds(prediction):
        if is_supported_motif(prediction, kind):
            yield _add_article(FEATURE_KINDS[kind].label)


def _describe_call(prediction: Prediction) -> str:
    location_phrases = format_location_phrases(prediction.locations)
    if not prediction.is_calibrated:
        return (
            f"The scores put it {location_phrases}, but it is too short to say how often such "
            "a call is right."
        )
    if prediction.called_by_rule:
        return f"A sorting rule puts it {location_phrases}, against the scores."
    precisions = [format_percent(prediction.precisions[name]) for name in prediction.locations]
    if prediction.weak:
        return (
            "The evidence is weak: no score reaches its threshold. The likeliest call puts it "
            f"{format_location_phrase(prediction.locations[0])}, which was right for "
            f"{precisions[0]} of held-out proteins with such a score."
        )
    subject = "this call was" if len(prediction.locations) == 1 else "these calls were"
    return (
        f"It is predicted to be {location_phrases}. For held-out "
        f"proteins that scored about the same, {subject} right {join_words(precisions)} of the "
        "time."
    )


def _describe_sublocations(prediction: Prediction, compartment: str) -> str:
    calls = [call for call in prediction.sublocations if call.compartment == compartment]
    if not calls:
        return ""
    labels = join_words(
        f"{decapitalize_label(call.label)} (score {format_score(call.score)})" for call in calls
    )
    precisions = join_words(format_percent(call.precision) for call in calls)
    return (
        f"If it is {format_location_phrase(compartment)}, its sub-location is predicted as "
        f"{labels}, which was right for {precisions} of such held-out calls."
    )


def _describe_features(prediction: Prediction) -> str:
    signals = list(describe_sorting_signals(prediction))
    if prediction.peptide:
        signals[0] += f" cut after residue {prediction.cleavage_site}"
    if signals:
        return f"It has {join_words(signals)}."
    if prediction.signal == "none" and prediction.tm_helices == 0:
        return "No signal peptide, transit peptide or membrane helix was found."
    return ""


def _describe_membrane_type(prediction: Prediction) -> str:
    annotation = prediction.annotation
    if annotation.omega_site:
        return f"The anchor's most probable attachment site is residue {annotation.omega_site}."
    if annotation.membrane_subtype:
        return f"Its membrane type is {annotation.membrane_type} ({annotation.membrane_subtype})."
    return "Its membrane type is peripheral." if annotation.membrane_type == "peripheral" else ""


def _describe_homologues(prediction: Prediction) -> str:
    homologues = collect_homologues(prediction)
    if not homologues:
        return ""
    best_hit = homologues[0]
    labels = join_words(decapitalize_label(format_compartment(name)) for name in best_hit.locations)
    if best_hit.identity == best_hit.coverage == 1:
        return (
            f"This sequence is in the reference set, as {best_hit.accession} or a part of it, "
            f"annotated as {labels}, so the call is not independent of that annotation."
        )
    return (
        f"Its nearest annotated homologue, {best_hit.accession} "
        f"({format_percent(best_hit.identity)} identical), is annotated as {labels}."
    )


def _describe_agreement(prediction: Prediction) -> str:
    agreements = {name: classify_agreement(prediction, name) for name in prediction.opinions}
    sentences = []
    for agreement, prefix in _AGREEMENT_PREFIXES.items():
        if element_names := [name for name, value in agreements.items() if value == agreement]:
            sentences.append(f"{prefix}: {join_words(element_names)}.")
    return " ".join(sentences)


def _add_article(label: str) -> str:
    return f"{'an' if label[0] in 'AEIOU' else 'a'} {decapitalize_label(label)}"
