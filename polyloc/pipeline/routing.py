"""Scores each protein in its own organism group, and in a second if the group is in doubt."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, compress

from polyloc.elements.execution import check_applicability, run_elements
from polyloc.elements.opinion import Opinion, abstained
from polyloc.elements.precomputed import PrecomputedElement
from polyloc.elements.protocol import Chunk, Element, ElementInfo, SharedResults
from polyloc.errors import InputError
from polyloc.model.loader import Model
from polyloc.model.organism_classifier import list_classifiers
from polyloc.model.organism_mixture import CLASSES
from polyloc.pipeline.organism_detection import OrganismPlan, get_class, rank_probable_groups
from polyloc.pipeline.pipeline import Pipeline
from polyloc.prediction import AlternativeCall, Options, OrganismGroup, Prediction, Provenance
from polyloc.proteins.organisms import MIXED, ORGANISMS
from polyloc.proteins.protein import Protein
from polyloc.proteins.taxonomy import parse_header_organism

BUILTIN_GROUP_NAME = "(built-in)"
# The parentheses keep both names apart from those of external elements.
_ASSIGNMENT_INFO = ElementInfo("(organism)", "", "", tuple(ORGANISMS), (), cost=0)
_NOT_APPLICABLE = abstained("does not apply to this protein's organism group")

type AnyPipeline = Pipeline | RoutingPipeline
type _Assignment = dict[str, float]
"""The probability of a protein's group, then of its alternative group if it has one."""
type _OpinionRows = dict[int, dict[str, Opinion]]
"""By record number, then by element name."""


class RoutingPipeline:
    """One `Pipeline` per organism group, behind the interface of one.

    The built-in elements run in one step with the classifier, so that they share its encoder pass.
    That step also returns each protein's group and alternative call, as the opinion of a further
    element, which only `integrate_opinions` reads.
    """

    def __init__(
        self,
        model: Model,
        options: Options,
        plan: OrganismPlan,
        configured_elements: Sequence[Element] = (),
        uploads: Sequence[PrecomputedElement] = (),
    ) -> None:
        self._inference, self._sample_results = plan.inference, plan.shared_results
        self._classifier = next(
            (
                classifier
                for classifier in list_classifiers(model)
                if plan.inference and classifier.name == plan.inference.classifier
            ),
            None,
        )
        self.pipelines = {
            name: Pipeline(model, options, name, configured_elements, uploads)
            for name in ORGANISMS
            if name in plan.protein_counts
        }
        self._builtin_pipelines = _create_builtin_pipelines(model, options, plan)
        self.provenance = _merge_provenances(self.pipelines.values(), plan)
        self.organism, self.compartments = self.provenance.organism, self.provenance.compartments

        first_pipeline = next(iter(self.pipelines.values()))
        self.configured_elements, self.uploads = first_pipeline.configured_elements, tuple(uploads)
        self.external_elements = first_pipeline.external_elements
        self.uses_cuda = any(pipeline.uses_cuda for pipeline in self.pipelines.values())
        self.upload_warnings = first_pipeline.upload_warnings
        builtin_infos = [info for info in self.provenance.elements if info.is_builtin]
        self.builtin_elements: tuple[Element, ...] = tuple(
            PrecomputedElement(info, {}) for info in (*builtin_infos, _ASSIGNMENT_INFO)
        )
        self.elements = (*self.builtin_elements, *self.external_elements)
        self.groups = {BUILTIN_GROUP_NAME: self.builtin_elements} | {
            name: group
            for name, group in first_pipeline.groups.items()
            if not group[0].info.is_builtin
        }

    def assign_organisms(self, proteins: Sequence[Protein]) -> list[str]:
        """Return the group of each unskipped protein."""
        return [next(iter(assignment)) for assignment in self._assign_proteins(proteins, {})]

    def run_elements(
        self, elements: Sequence[Element], proteins: Sequence[Protein]
    ) -> dict[str, list[Opinion]]:
        """Run either `builtin_elements`, or external elements, in each protein's group."""
        if elements[0].info.is_builtin:
            rows = self._run_builtin_elements(proteins)
        else:
            rows = self._run_external_elements(elements, proteins)
        names = (element.info.name for element in elements)
        return {
            name: [rows[protein.record].get(name, _NOT_APPLICABLE) for protein in proteins]
            for name in names
        }

    def integrate_opinions(self, protein: Protein, opinions: Mapping[str, Opinion]) -> Prediction:
        """Return the prediction of the protein's group, with every compartment of the result."""
        # The evidence is missing if the protein is skipped, or if its step crashed.
        evidence = opinions.get(_ASSIGNMENT_INFO.name, _NOT_APPLICABLE).evidence
        organism = evidence.get("organism") or next(iter(self.pipelines))
        upload_abstentions = {
            info.name: abstention
            for info in self.provenance.elements
            if info.route == "upload"
            and (abstention := check_applicability(info, protein, organism))
        }
        pipeline = self.pipelines[organism]
        prediction = pipeline.integrate_opinions(protein, {**opinions, **upload_abstentions})
        if self.organism == MIXED and evidence:
            prediction = pad_compartments(replace(prediction, organism=organism), self.compartments)
        if "alternative" in evidence:
            name, probability, locations = evidence["alternative"]
            alternative = AlternativeCall(name, probability, tuple(locations))
            prediction = _add_alternative(prediction, alternative)
        return prediction

    def _run_builtin_elements(self, proteins: Sequence[Protein]) -> _OpinionRows:
        shared_results = dict(self._sample_results)
        assignments = self._assign_proteins(proteins, shared_results)
        rows_by_organism = {}
        for organism, pipeline in self._builtin_pipelines.items():
            batch = list(compress(proteins, (organism in item for item in assignments)))
            rows_by_organism[organism] = _run_group(
                pipeline.builtin_elements, batch, organism, shared_results
            )
        rows = {}
        for protein, assignment in zip(proteins, assignments, strict=True):
            organism, *other_organisms = assignment
            evidence: dict[str, object] = {"organism": organism}
            for name in self._builtin_pipelines.keys() & other_organisms:
                opinions = rows_by_organism[name][protein.record]
                call = self._builtin_pipelines[name].integrate_opinions(protein, opinions).locations
                evidence["alternative"] = [name, assignment[name], list(call)]
            rows[protein.record] = rows_by_organism[organism][protein.record] | {
                _ASSIGNMENT_INFO.name: Opinion(evidence=evidence)
            }
        return rows

    def _run_external_elements(
        self, elements: Sequence[Element], proteins: Sequence[Protein]
    ) -> _OpinionRows:
        rows: _OpinionRows = defaultdict(dict)
        for element in elements:
            if element.info.route == "upload":
                # It is read before the groups are known, and `integrate_opinions` masks it.
                organisms = [element.info.organisms[0]] * len(proteins)
            else:
                organisms = self.assign_organisms(proteins)
            for organism in dict.fromkeys(organisms):
                batch = list(compress(proteins, (name == organism for name in organisms)))
                for record, row in _run_group([element], batch, organism).items():
                    rows[record] |= row
        return rows

    def _assign_proteins(
        self, proteins: Sequence[Protein], shared_results: SharedResults
    ) -> list[_Assignment]:
        assignments = []
        priors = self._inference.probabilities if self._inference else {}
        for protein in proteins:
            if self.organism != MIXED:
                # The group comes first, in whatever order the keys were stored.
                assignment = {self.organism: priors[self.organism]} | priors
            elif (stated := parse_header_organism(protein.header)) in self.pipelines:
                assignment = {stated: 1.0}
            elif len(priors) > 1 and self._classifier:
                chunk = Chunk([protein], MIXED, shared_results)
                [likelihoods] = self._classifier.predict_likelihoods(chunk).classes.tolist()
                assignment = rank_probable_groups(
                    {
                        name: share * likelihoods[CLASSES.index(get_class(name))]
                        for name, share in priors.items()
                    }
                )
            else:
                assignment = {next(iter(priors or self.pipelines)): 1.0}
            assignments.append(assignment)
        return assignments


def create_pipeline(
    model: Model,
    options: Options,
    plan: OrganismPlan,
    configured_elements: Sequence[Element] = (),
    uploads: Sequence[PrecomputedElement] = (),
) -> AnyPipeline:
    """Return a plain `Pipeline` if `plan` has one group and no doubt."""
    organism, *other_organisms = plan.protein_counts
    if other_organisms or plan.inference:
        return RoutingPipeline(model, options, plan, configured_elements, uploads)
    return Pipeline(model, options, organism, configured_elements, uploads, plan.shared_results)


def _run_group(
    elements: Sequence[Element],
    proteins: Sequence[Protein],
    organism: str,
    shared_results: SharedResults | None = None,
) -> _OpinionRows:
    columns = run_elements(elements, proteins, organism, shared_results)
    return {
        protein.record: dict(zip(columns, opinions, strict=True))
        for protein, *opinions in zip(proteins, *columns.values(), strict=True)
    }


def _create_builtin_pipelines(
    model: Model, options: Options, plan: OrganismPlan
) -> dict[str, Pipeline]:
    """Return a pipeline without external elements for each group that supports `options`."""
    pipelines = {}
    for name in {*plan.protein_counts, *(plan.inference.probabilities if plan.inference else ())}:
        try:
            pipelines[name] = Pipeline(model, options, name)
        except InputError:
            # An alternative group may lack the method. That leaves only its call out.
            continue
    return pipelines


def _merge_provenances(pipelines: Iterable[Pipeline], plan: OrganismPlan) -> Provenance:
    provenances = [pipeline.provenance for pipeline in pipelines]
    first_provenance = replace(provenances[0], inference=plan.inference)
    if len(provenances) == 1:
        return first_provenance
    infos_by_name = defaultdict(list)
    all_infos = chain.from_iterable(item.elements for item in provenances)
    for info in sorted(all_infos, key=lambda info: not info.is_builtin):
        infos_by_name[info.name].append(info)
    return replace(
        first_provenance,
        organism=MIXED,
        compartments=_join_unique(item.compartments for item in provenances),
        elements=tuple(map(_merge_infos, infos_by_name.values())),
        method_detail="; ".join(
            _join_unique([item.method_detail] for item in provenances if item.method_detail)
        ),
        fitted_outside=_join_unique(item.fitted_outside for item in provenances),
        groups=tuple(
            OrganismGroup(
                item.organism,
                plan.protein_counts[item.organism],
                item.compartments,
                tuple(info.name for info in item.elements),
                item.method_detail,
            )
            for item in provenances
        ),
    )


def _merge_infos(infos: Sequence[ElementInfo]) -> ElementInfo:
    """Describe the elements that have one name in different domains."""
    return replace(
        infos[0],
        version="+".join(_join_unique([info.version] for info in infos)),
        organisms=_join_unique(info.organisms for info in infos),
        compartments=_join_unique(info.compartments for info in infos),
        measures=_join_unique(info.measures for info in infos),
    )


def _join_unique(name_lists: Iterable[Iterable[str]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(chain.from_iterable(name_lists)))


def pad_compartments(prediction: Prediction, compartments: Sequence[str]) -> Prediction:
    """Give the other domain's compartments the values of one that the organism lacks."""
    if not prediction.scores:
        return prediction

    def pad_values(values: Mapping[str, float], default: float) -> dict[str, float]:
        return {name: values.get(name, default) for name in compartments}

    return replace(
        prediction,
        scores=pad_values(prediction.scores, 0.0),
        thresholds=pad_values(prediction.thresholds, 1.0),
        p_values=pad_values(prediction.p_values, 1.0),
        precisions=pad_values(prediction.precisions, 0.0),
    )


def _add_alternative(prediction: Prediction, alternative: AlternativeCall) -> Prediction:
    """Return `prediction` unchanged unless both groups have a call, and the calls differ."""
    calls = {*prediction.locations}, {*alternative.locations}
    if not all(calls) or calls[0] == calls[1]:
        return prediction
    note = (
        f"the organism is in doubt: as {alternative.organism} (probability "
        f"{alternative.probability:.2f}), the call is {'|'.join(alternative.locations)}"
    )
    notes = filter(None, [prediction.note, note])
    return replace(prediction, alternative=alternative, note="; ".join(notes))
