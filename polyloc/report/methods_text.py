"""A result's provenance as a methods paragraph and as a list of versions and options."""

from collections.abc import Collection, Iterator

from polyloc.core.text import format_count, join_words
from polyloc.elements.protocol import ElementInfo
from polyloc.integration.default_merge import DEFAULT_MERGE_NOTICE
from polyloc.integration.methods.registry import METHODS
from polyloc.prediction import Provenance
from polyloc.report.formatting import format_organism, get_organism_compartments
from polyloc.report.method_explanation import list_method_inputs

NULL_DESCRIPTIONS = {
    "held-out": "held-out proteins that are not in the compartment",
    "random": "random sequences",
}
_ROUTE_DESCRIPTIONS = {
    "local": "run locally",
    "remote": "run on a remote server",
    "upload": "uploaded results",
}


def format_methods_paragraph(provenance: Provenance, silent_elements: Collection[str] = ()) -> str:
    """Return a paragraph for the methods section of a paper.

    `silent_elements` names the elements that gave no opinion on any protein of the result.
    """
    external_infos = [info for info in provenance.elements if not info.is_builtin]
    organism_source = "chosen automatically" if provenance.organism_inferred else "as specified"
    sentences = [
        f"Subcellular locations were predicted with polyloc {provenance.polyloc_version} "
        f"(model {provenance.model_name}, {provenance.model_id}; mode {provenance.mode}) for the "
        f"{_describe_organisms(provenance)} ({organism_source}).",
        *_describe_integration(provenance, silent_elements),
    ]
    if any(info.shared_pass and info.is_builtin for info in provenance.elements):
        source = " (ESM-2; Lin et al. 2023)" if "esm2" in provenance.encoder.lower() else ""
        sentences.append(f"The protein language model was {provenance.encoder}{source}.")
    sentences += [
        "A compartment was called when its score reached "
        f"{_describe_threshold(provenance.method)}; "
        "if none did, the likeliest was called and marked as weak.",
        f"P-values are the share of {NULL_DESCRIPTIONS[provenance.null]} that scored at least as "
        "high, as (1 + k) / (1 + n), and q-values are Benjamini-Hochberg adjusted per compartment "
        "across the submitted proteins.",
    ]
    if external_infos:
        external_elements = join_words(map(_describe_external_element, external_infos))
        sentences += [
            f"Opinions were also requested from {external_elements}.",
            get_default_merge_notice(provenance),
        ]
    sentences.append(describe_selection(provenance))
    return " ".join(filter(None, sentences))


def explain_method(provenance: Provenance) -> str:
    """Return sentences on how the method works, its source and what its scores mean, or ""."""
    if not (method := METHODS.get(provenance.method)):
        return ""
    source = f", after {method.source}" if method.source else ""
    description = method.description[0].lower() + method.description[1:]
    return f"The method works as follows{source}: {description} A score is {method.score_meaning}."


def describe_selection(provenance: Provenance) -> str:
    """Return a sentence with the filter and its counts, or "" if the result is not filtered."""
    if not (selection := provenance.selection):
        return ""
    total = format_count(selection.total_count, "record")
    return f'The filter "{selection.filter}" kept {selection.record_count:,} of {total}.'


def get_default_merge_notice(provenance: Provenance) -> str:
    """Return the notice for external elements that the model was not fitted to, or ""."""
    return DEFAULT_MERGE_NOTICE if provenance.unfitted_outside else ""


def list_versions_and_options(provenance: Provenance) -> list[tuple[str, str]]:
    """Return (label, value) pairs for the software, model, options and elements."""
    organism_suffix = " (chosen automatically)" if provenance.organism_inferred else ""
    return [
        ("polyloc", provenance.polyloc_version),
        ("Model", f"{provenance.model_name} ({provenance.model_id})"),
        ("Encoder", provenance.encoder),
        ("Organism", format_organism(provenance.organism) + organism_suffix),
        ("Mode", provenance.mode),
        ("Method", _describe_method(provenance)),
        ("Null", provenance.null),
        *([("Filter", describe_selection(provenance))] if provenance.selection else []),
        *(
            (f"Element {info.name}", f"{info.version} ({info.route})")
            for info in provenance.elements
        ),
    ]


def _describe_organisms(provenance: Provenance) -> str:
    if not provenance.groups:
        return f'organism group "{provenance.organism}"'
    counts = (f"{group.protein_count:,} {group.organism}" for group in provenance.groups)
    return f"organism group of each protein of a mixed sample, {join_words(counts)}"


def _describe_integration(
    provenance: Provenance, silent_elements: Collection[str]
) -> Iterator[str]:
    input_names = [info.name for info in list_method_inputs(provenance)]
    contributing_names = [name for name in input_names if name not in silent_elements]
    yield (
        f"The opinions of the elements {join_words(contributing_names)} were integrated by the "
        f"method {_describe_method(provenance)} into a score from 0 to 1 for each of "
        f"{len(get_organism_compartments(provenance))} compartments."
        if contributing_names
        else f"No element that the method {provenance.method} reads gave an opinion."
    )
    yield explain_method(provenance)
    all_names = [info.name for info in provenance.elements]
    if silent_names := [name for name in all_names if name in silent_elements]:
        yield f"No opinion on any of these proteins came from {join_words(silent_names)}."
    described_names = {*input_names, *silent_elements, *provenance.unfitted_outside}
    if unread_names := [name for name in all_names if name not in described_names]:
        yield f"The method does not read {join_words(unread_names)}, which also ran."


def _describe_method(provenance: Provenance) -> str:
    detail = provenance.method_detail.removesuffix(".")
    return f"{provenance.method} ({detail})" if detail else provenance.method


def _describe_threshold(method: str) -> str:
    threshold = METHODS[method].threshold if method in METHODS else None
    return "a threshold chosen by cross-validation" if threshold is None else f"{threshold:g}"


def _describe_external_element(info: ElementInfo) -> str:
    host_suffix = f" at {info.sends_sequences_to}" if info.sends_sequences_to else ""
    return f"{info.name} ({_ROUTE_DESCRIPTIONS[info.route]}{host_suffix})"
