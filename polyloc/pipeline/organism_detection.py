"""Resolves the organism `auto`: from each header if it names one, and else from the sequences."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from polyloc.core.concurrency import map_in_threads
from polyloc.core.cpu_budget import check_cpu_budget, exempt_from_cpu_budget
from polyloc.elements.builtin.homology import Homology
from polyloc.elements.protocol import Chunk, Element, SharedResults
from polyloc.model.loader import Model
from polyloc.model.organism_classifier import (
    MAX_SAMPLED_LENGTH,
    Likelihoods,
    OrganismClassifier,
    draw_sample,
    list_classifiers,
)
from polyloc.model.organism_mixture import (
    CLASSES,
    EUKARYOTE_LIKELIHOODS,
    choose_kingdom,
    compute_class_probabilities,
    compute_mixture_support,
    discount_peptides,
    estimate_shares,
)
from polyloc.prediction import Options, OrganismInference
from polyloc.proteins.organisms import AUTO, EUKARYOTES
from polyloc.proteins.protein import Protein
from polyloc.proteins.taxonomy import parse_header_organism

MIN_ALTERNATIVE_PROBABILITY = 0.1
"""A second group at least this probable is scored too."""

# An encoder reads the first sample, and each next one only while there are signs of a mixture.
_ENCODER_SAMPLE_SIZES = (32, 64, 128)
_MIN_SUPPORT_TO_CONTINUE = 0.3
# Up to this length, fragments of eukaryotic proteins often look prokaryotic.
_MAX_PEPTIDE_LENGTH = 60
# The identity and coverage. Organellar proteins and their bacterial homologues seldom reach it.
_MIN_REFERENCE_MATCH = 0.9


@dataclass(frozen=True)
class OrganismPlan:
    """The organism groups in which a request's proteins are scored."""

    protein_counts: Mapping[str, int]
    """By group, the number of proteins known to be in it. Several groups make a mixed sample."""
    inference: OrganismInference | None = None
    shared_results: SharedResults = field(default_factory=dict, repr=False, compare=False)
    """The encoder's outputs for the sample, which the elements need not compute again."""

    @property
    def organisms(self) -> list[str]:
        """The groups, the one with the most known proteins first."""
        return sorted(self.protein_counts, key=lambda name: (-self.protein_counts[name], name))


def detect_organisms(
    model: Model,
    options: Options,
    proteins: Iterable[Protein],
    *,
    infers_kingdom: bool = True,
    threads: int | None = 1,
) -> OrganismPlan:
    """Return the groups for `options.organism`, reading `proteins` only if it is "auto".

    A model without a classifier resolves "auto" to its first organism. Without `infers_kingdom`,
    only a header can make a eukaryote an animal, a plant or a fungus.
    """
    if options.organism != AUTO:
        return OrganismPlan({options.organism: 0})
    if not (classifiers := list_classifiers(model)):
        return OrganismPlan({model.organisms[0]: 0})
    header_counts: Counter[str] = Counter()
    sample = draw_sample(_iter_unlabeled_sequences(proteins, header_counts))
    if not sample:
        return OrganismPlan(header_counts or {model.organisms[0]: 0})

    long_sequences = [text for text in sample if len(text) > _MAX_PEPTIDE_LENGTH]
    sample = long_sequences or sample
    shared_results: SharedResults = {}
    with exempt_from_cpu_budget():
        if len(classifiers) > 1 and _can_use_encoder(model, options.mode, len(sample)):
            classifier = classifiers[0]
            likelihoods = _classify_sequentially(
                classifier, sample, header_counts, shared_results, threads
            )
        else:
            classifier = classifiers[-1]
            likelihoods = classifier.predict_likelihoods(_create_chunk(sample, {}))
        if len(sample) <= _ENCODER_SAMPLE_SIZES[0]:
            known_indices = _find_known_eukaryotes(model, options.mode, sample)
            likelihoods.classes[known_indices] = EUKARYOTE_LIKELIHOODS
    if not long_sequences:
        likelihoods = Likelihoods(discount_peptides(likelihoods.classes))
    if not infers_kingdom:
        likelihoods = likelihoods._replace(kingdoms=None)
    plan = plan_organisms(likelihoods, header_counts, classifier.name)
    return replace(plan, shared_results=shared_results)


def resolve_protein_organism(model: Model, options: Options, protein: Protein) -> str:
    """Return the most probable group of one protein, unless `options` states one."""
    [organism] = detect_organisms(model, options, [protein]).organisms
    return organism


def plan_organisms(
    likelihoods: Likelihoods, header_counts: Mapping[str, int], classifier_name: str
) -> OrganismPlan:
    """Choose the groups, from a sample of the proteins whose headers name none."""
    stated_classes = set(map(get_class, header_counts))
    if compute_mixture_support(likelihoods.classes, stated_classes, likelihoods.is_coarse) >= 1:
        probabilities = estimate_shares(likelihoods.classes, CLASSES)
    elif stated_classes:
        probabilities = estimate_shares(likelihoods.classes, stated_classes)
    else:
        posterior = compute_class_probabilities(likelihoods.classes)
        ranked = rank_probable_groups(_name_kingdom(posterior, likelihoods, header_counts))
        inference = OrganismInference(classifier_name, ranked) if len(ranked) > 1 else None
        return OrganismPlan({next(iter(ranked)): 0}, inference)
    probabilities = _name_kingdom(probabilities, likelihoods, header_counts)
    protein_counts = dict.fromkeys(probabilities, 0) | dict(header_counts)
    is_mixed = len(protein_counts) > 1
    shares = {name: round(share, 3) for name, share in probabilities.items()}
    return OrganismPlan(
        protein_counts, OrganismInference(classifier_name, shares) if is_mixed else None
    )


def rank_probable_groups(probabilities: Mapping[str, float]) -> dict[str, float]:
    """Return the best group of the more probable domain, then an alternative if there is one.

    An alternative in the other domain takes precedence, because it changes the call more.
    """
    total = sum(probabilities.values())
    ranked = sorted(probabilities, key=probabilities.__getitem__, reverse=True)
    eukaryote_share = sum(probabilities.get(name, 0) for name in EUKARYOTES) / total
    best_name = next(name for name in ranked if (name in EUKARYOTES) == (eukaryote_share >= 0.5))
    alternatives = sorted(
        (
            name
            for name in ranked
            if name != best_name and probabilities[name] / total >= MIN_ALTERNATIVE_PROBABILITY
        ),
        key=lambda name: (name in EUKARYOTES) == (best_name in EUKARYOTES),
    )
    return {name: round(probabilities[name] / total, 3) for name in (best_name, *alternatives[:1])}


def get_class(organism: str) -> str:
    """Return the item of `CLASSES` that includes `organism`."""
    return CLASSES[0] if organism in EUKARYOTES else organism


def _iter_unlabeled_sequences(
    proteins: Iterable[Protein], header_counts: Counter[str]
) -> Iterator[str]:
    """Yield the sequences whose headers name no group, and count the others in `header_counts`."""
    for protein in proteins:
        check_cpu_budget()
        if protein.skipped:
            continue
        if organism := parse_header_organism(protein.header):
            header_counts[organism] += 1
        else:
            yield protein.sequence


def _get_eukaryotic_elements(model: Model, mode: str | None) -> Sequence[Element]:
    """An invalid `mode` counts as the default here. The pipeline reports it."""
    domain = model.get_domain(CLASSES[0])
    modes = domain.entry.modes
    return domain.get_elements(mode if mode and mode in modes else next(iter(modes)))


def _find_known_eukaryotes(model: Model, mode: str | None, sequences: Sequence[str]) -> list[int]:
    """Return the indices of the `sequences` that nearly equal a eukaryotic reference protein."""
    elements = _get_eukaryotic_elements(model, mode)
    homology = next((element for element in elements if isinstance(element, Homology)), None)
    opinions = homology.predict(_create_chunk(sequences, {})) if homology else []
    return [
        index
        for index, opinion in enumerate(opinions)
        if min(opinion.measures.get(name, 0) for name in ("identity", "coverage"))
        >= _MIN_REFERENCE_MATCH
    ]


def _can_use_encoder(model: Model, mode: str | None, sample_size: int) -> bool:
    """A mode without an encoder must download none, and must not slow down on a large input."""
    if any(element.info.shared_pass for element in _get_eukaryotic_elements(model, mode)):
        return True
    return bool(model.network_directories) and sample_size <= _ENCODER_SAMPLE_SIZES[0]


def _classify_sequentially(
    classifier: OrganismClassifier,
    sample: Sequence[str],
    stated_organisms: Iterable[str],
    shared_results: SharedResults,
    threads: int | None,
) -> Likelihoods:
    stated_classes = set(map(get_class, stated_organisms))
    parts: list[Likelihoods] = []
    start = 0
    for end in _ENCODER_SAMPLE_SIZES:
        chunks = (_create_chunk([sequence], shared_results) for sequence in sample[start:end])
        parts += map_in_threads(classifier.predict_likelihoods, chunks, threads)
        classes, kingdoms, _ = zip(*parts, strict=True)
        likelihoods = Likelihoods(np.concatenate(classes), np.concatenate(kingdoms))
        support = compute_mixture_support(likelihoods.classes, stated_classes)
        if end >= len(sample) or support < _MIN_SUPPORT_TO_CONTINUE:
            break
        start = end
    return likelihoods


def _create_chunk(sequences: Iterable[str], shared_results: SharedResults) -> Chunk:
    proteins = [Protein(0, "", "", text[:MAX_SAMPLED_LENGTH]) for text in sequences]
    return Chunk(proteins, AUTO, shared_results)


def _name_kingdom(
    probabilities: Mapping[str, float], likelihoods: Likelihoods, header_counts: Mapping[str, int]
) -> dict[str, float]:
    """Replace the class "eukaryote" among the keys of `probabilities` with its kingdom."""
    if CLASSES[0] not in probabilities:
        return dict(probabilities)
    stated_kingdoms = [name for name in header_counts if name in EUKARYOTES]
    stated_kingdom = stated_kingdoms[0] if len(stated_kingdoms) == 1 else None
    kingdom = stated_kingdom or CLASSES[0]
    if likelihoods.kingdoms is not None:
        joint = likelihoods.classes * [probabilities.get(name, 0) for name in CLASSES]
        kingdom = choose_kingdom(likelihoods.kingdoms, joint[:, 0] / joint.sum(1), stated_kingdom)
    return {kingdom if name == CLASSES[0] else name: value for name, value in probabilities.items()}
