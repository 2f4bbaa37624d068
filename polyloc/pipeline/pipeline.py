"""Runs elements on proteins and integrates their opinions into predictions."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import compress
from typing import get_args

import numpy as np

from polyloc.core.arrays import Float64Array
from polyloc.elements.execution import group_by_pass, run_elements
from polyloc.elements.opinion import Opinion, failed
from polyloc.elements.precomputed import PrecomputedElement
from polyloc.elements.protocol import Element, ElementInfo, SharedResults
from polyloc.errors import InputError, validate_choice
from polyloc.integration.calibration import ScoreCalibration
from polyloc.integration.default_merge import merge_by_default_rule
from polyloc.integration.fitted_merge import MergeInputs
from polyloc.integration.opinion_table import (
    OpinionTable,
    encode_external_opinions,
    encode_opinions,
)
from polyloc.integration.significance import round_significant
from polyloc.integration.thresholds import build_compartment_mask, call_compartments, round_scores
from polyloc.model.loader import DomainModel, Model
from polyloc.pipeline.external_merge import apply_fitted_merge
from polyloc.pipeline.partial_proteins import describe_missing_termini, remove_terminal_features
from polyloc.pipeline.reconciliation import reconcile_features
from polyloc.pipeline.reconciliation.calls import apply_sorting_rules
from polyloc.pipeline.reconciliation.context import ProteinContext
from polyloc.pipeline.reconciliation.sublocations import select_sublocations
from polyloc.prediction import UNCALIBRATED_NOTE, Null, Options, Prediction, Provenance
from polyloc.proteins.organisms import AUTO, DOMAIN_COMPARTMENTS, ORGANISMS
from polyloc.proteins.partial_orfs import MissingTermini, parse_missing_termini
from polyloc.proteins.protein import Protein, is_possible_fragment, restore_initiator
from polyloc.version import __version__

NOT_RUN = failed("not run")
"""The opinion of an external element that the model was fitted to but the request omits."""


class Pipeline:
    """The elements and integrator of one request. Create one with `pipeline.builder`.

    `organism` is already resolved, so it is never `auto`. An external element that the model was
    fitted to is an input of the integrator; any other is merged into its scores. Raises
    `InputError` for an invalid option or element, and `ModelError` for a missing encoder.
    """

    def __init__(
        self,
        model: Model,
        options: Options,
        organism: str,
        configured_elements: Sequence[Element] = (),
        uploads: Sequence[PrecomputedElement] = (),
        sample_results: SharedResults | None = None,
    ) -> None:
        self._sample_results = sample_results or {}
        domain = model.get_domain(organism)
        if options.mode in model.disabled_modes:
            raise InputError(
                f"The mode {options.mode!r} is not enabled on this server. Choose "
                f"{' or '.join(domain.entry.modes)}, or ask its operator to set "
                "POLYLOC_ACCURATE_MODE=true."
            )
        mode = _resolve_choice("mode", options.mode, tuple(domain.entry.modes))
        mode_entry = domain.entry.modes[mode]
        method = _resolve_choice("method", options.method, mode_entry.methods)
        validate_choice("null", options.null, get_args(Null))
        self._model, self._options, self._domain = model, options, domain
        self._integrator = domain.get_scorer(mode, method).integrator
        self.organism = organism
        self.compartments = domain.entry.compartments
        self._organism_array = np.array([organism])
        self._compartment_mask = build_compartment_mask(self._organism_array, self.compartments)

        on_demand_keys = [
            key
            for key in mode_entry.get_input_keys(method)
            if key in mode_entry.on_demand
            and domain.get_element_info(key).name in self._integrator.element_names
        ]
        self.builtin_elements: tuple[Element, ...] = tuple(
            map(domain.get_element, (*mode_entry.elements, *on_demand_keys))
        )
        self.configured_elements = tuple(configured_elements)
        self.uploads = tuple(uploads)
        self.external_elements: tuple[Element, ...] = (*configured_elements, *uploads)
        self.elements: tuple[Element, ...] = (*self.builtin_elements, *self.external_elements)
        self.groups = group_by_pass(self.elements)

        self._fitted_infos = {
            info.name: info for info in map(domain.get_element_info, mode_entry.outside)
        }
        self._merge = domain.get_merge(mode, method) if self.external_elements else None
        self._merged_infos: dict[str, ElementInfo] = {}
        fitted_names = []
        for info in (element.info for element in self.external_elements):
            if fitted_info := self._fitted_infos.get(info.name):
                _validate_fitted_element(info, fitted_info, organism, options.null)
                fitted_names.append(info.name)
            else:
                self._merged_infos[info.name] = info
                if self._merge and info.name in self._merge.tools:
                    fitted_names.append(info.name)
        validate_unique_names(element.info.name for element in self.elements)

        encoder = f"{model.manifest.encoder.repository}@{model.manifest.encoder.revision}"
        if network := domain.get_network(mode):
            network.prepare_encoder()
            encoder = network.spec.describe_encoder()
        reads_encoder = any(element.info.shared_pass for element in self.builtin_elements)
        self.uses_cuda = model.device == "cuda" and reads_encoder
        if self.uses_cuda:
            encoder += ", on CUDA"
        self.provenance = Provenance(
            polyloc_version=__version__,
            model_name=model.manifest.name,
            model_id=model.id,
            encoder=encoder,
            organism=organism,
            organism_inferred=options.organism == AUTO,
            mode=mode,
            method=method,
            null=options.null,
            compartments=self.compartments,
            elements=tuple(element.info for element in self.elements),
            method_detail=self._integrator.describe_fit(),
            fitted_outside=tuple(fitted_names),
        )

    @property
    def upload_warnings(self) -> tuple[str, ...]:
        return tuple(warning for upload in self.uploads for warning in upload.warnings)

    def create_full_length_pipeline(self) -> Pipeline:
        """Create a pipeline of the built-in elements whose encoder embeds every residue."""
        return Pipeline(self._model.full_length_model, self._options, self.organism)

    def run_elements(
        self, elements: Sequence[Element], proteins: Sequence[Protein]
    ) -> dict[str, list[Opinion]]:
        """Return one opinion per protein, by element name. An error becomes a failed opinion."""
        return run_elements(elements, proteins, self.organism, dict(self._sample_results))

    def integrate_opinions(self, protein: Protein, opinions: Mapping[str, Opinion]) -> Prediction:
        """Return the prediction for `protein`, without q-values.

        `opinions` must hold every element's opinion by name, unless `protein` is skipped.
        """
        if protein.skipped:
            return Prediction(protein, note=protein.note)
        provenance, input_names = self.provenance, self._integrator.element_names
        opinions = {info.name: opinions[info.name] for info in provenance.elements}
        notes = [protein.note] if protein.note else []
        notes += self._describe_missing_opinions(opinions)
        names_with_opinion = {
            name for name, opinion in opinions.items() if opinion.state == "given"
        }
        if names_with_opinion.isdisjoint(input_names):
            has_builtin_opinion = any(
                element.info.name in names_with_opinion for element in self.builtin_elements
            )
            subject = "element that the method reads" if has_builtin_opinion else "built-in element"
            note = "; ".join([f"not scored: no {subject} gave an opinion", *notes])
            return Prediction(protein, opinions=opinions, note=note)

        missing_termini = parse_missing_termini(protein.header)
        if any(missing_termini):
            opinions = remove_terminal_features(opinions, missing_termini)
            notes += describe_missing_termini(missing_termini)
        sequence = restore_initiator(protein.sequence, ORGANISMS[self.organism].domain)
        is_fragment = missing_termini.n_terminus or is_possible_fragment(sequence)
        table = self._build_opinion_table(opinions, len(sequence), is_fragment)
        builtin_scores = round_scores(self._integrator.score(table)[0], self._compartment_mask[0])
        merged = apply_fitted_merge(
            self._merge, builtin_scores, self.compartments, opinions, self._merged_infos
        )
        fitted_scores = round_scores(merged.scores, self._compartment_mask[0])
        failed_names = frozenset(
            name for name in input_names if opinions.get(name, NOT_RUN).state == "failed"
        )
        calibration = _get_calibration(
            self._domain,
            provenance.model_id,
            provenance.mode,
            provenance.method,
            self.organism,
            provenance.null,
            failed_names,
            merged.inputs,
        )
        thresholds = calibration.thresholds
        # The null distribution describes the fitted scores, before unfitted opinions are merged.
        p_values, precisions = calibration.get_statistics(fitted_scores, len(sequence), is_fragment)
        if merged.inputs and provenance.null == "random":
            p_values, _ = calibration.get_statistics(builtin_scores, len(sequence), is_fragment)
            notes.append("p and q are the built-in score's: no tool has scored the random null")
        scores, paths, merge_notes = self._merge_unfitted_opinions(
            fitted_scores, table, merged.unfitted_opinions
        )
        is_called = call_compartments(
            scores[np.newaxis],
            thresholds,
            self._compartment_mask,
            self._integrator.scores_are_ranks,
        )[0]
        notes += merge_notes
        notes += _describe_sequence_limits(
            protein, sequence, missing_termini, calibration.min_length
        )
        if not (scores >= thresholds).any():
            notes.append("weak call: no score reaches its threshold")
        ranking = np.argsort(-scores, kind="stable")
        locations = tuple(self.compartments[index] for index in ranking if is_called[index])
        named_scores = self._key_by_compartment(scores.tolist())
        annotation = reconcile_features(
            ProteinContext(
                sequence, self.organism, opinions, locations, named_scores, missing_termini
            )
        )
        locations, rule_notes = apply_sorting_rules(locations, annotation, self.compartments)
        notes += rule_notes
        return Prediction(
            protein,
            locations,
            scores=named_scores,
            thresholds=self._key_by_compartment(thresholds.tolist()),
            p_values=self._key_by_compartment(map(round_significant, p_values.tolist())),
            precisions=self._key_by_compartment(precisions.round(2).tolist()),
            opinions=opinions,
            note="; ".join(notes),
            paths=paths,
            reconciled=annotation,
            sublocations=select_sublocations(opinions, locations, annotation),
        )

    def _describe_missing_opinions(self, opinions: Mapping[str, Opinion]) -> list[str]:
        """Return a note for each failed element, then for each integrator input that is absent."""
        failure_notes = [
            f"lacks {name}, which failed: {opinion.reason}"
            for name, opinion in opinions.items()
            if opinion.state == "failed"
        ]
        absent_names = (name for name in self._integrator.element_names if name not in opinions)
        return [*failure_notes, *(f"lacks {name}, which was not run" for name in absent_names)]

    def _build_opinion_table(
        self, opinions: Mapping[str, Opinion], length: int, is_fragment: bool
    ) -> OpinionTable:
        blocks = {
            element.info.name: encode_opinions(element.info, [opinions[element.info.name]])
            for element in self.builtin_elements
        }
        for name, info in self._fitted_infos.items():
            blocks[name] = encode_external_opinions(info, [opinions.get(name, NOT_RUN)])
        return OpinionTable(
            blocks, self._organism_array, np.array([is_fragment]), np.array([length])
        )

    def _merge_unfitted_opinions(
        self, scores: Float64Array, table: OpinionTable, opinions: Mapping[str, Opinion]
    ) -> tuple[Float64Array, dict[str, tuple[str, ...]], list[str]]:
        """Merge the unfitted external `opinions`. Return the scores, decision paths and notes."""
        compartment_mask = self._compartment_mask[0]
        unfitted_opinions = dict(opinions)
        paths, notes = {}, []
        explanation = self._integrator.explain(
            table, [(self._merged_infos[name], opinion) for name, opinion in opinions.items()]
        )
        if explanation is not None:
            scores = round_scores(explanation.scores, compartment_mask)
            paths = dict(compress(explanation.paths.items(), compartment_mask))
            substituted_names = [
                name for name in unfitted_opinions if name in explanation.substituted_elements
            ]
            if substituted_names:
                notes.append(
                    f"the trees read {', '.join(substituted_names)} in place of built-in "
                    "elements; p and q are the built-in score's"
                )
            for name in substituted_names:
                del unfitted_opinions[name]
        if unfitted_opinions:
            scores = merge_by_default_rule(scores, self.compartments, unfitted_opinions.values())
            scores = round_scores(scores, compartment_mask)
            notes.append(
                f"scores and calls include {', '.join(unfitted_opinions)} by a default rule; "
                "p and q do not"
            )
        return scores, paths, notes

    def _key_by_compartment(self, values: Iterable[float]) -> dict[str, float]:
        return dict(zip(self.compartments, values, strict=True))


def validate_unique_names(element_names: Iterable[str]) -> None:
    """Raise `InputError` if a name occurs more than once."""
    for name, count in Counter(element_names).items():
        if count > 1:
            raise InputError(
                f"Duplicate element name {name!r}. Element names must be unique; "
                "rename an upload with NAME:TOOL."
            )


def _describe_sequence_limits(
    protein: Protein, scored_sequence: str, missing_termini: MissingTermini, min_length: int
) -> list[str]:
    """Return notes on the start and length of `scored_sequence`, which the elements read."""
    notes = []
    if scored_sequence != protein.sequence and not missing_termini.n_terminus:
        notes.append(f"the first {protein.sequence[0]} was read as a start codon, M")
    if is_possible_fragment(scored_sequence) and not missing_termini.n_terminus:
        notes.append("does not start with M, so may be a fragment")
    if len(scored_sequence) < min_length:
        notes.append(f"{UNCALIBRATED_NOTE} below {min_length} residues")
    return notes


@lru_cache(maxsize=32)
def _get_calibration(
    domain: DomainModel,
    model_id: str,
    mode: str,
    method: str,
    organism: str,
    null: Null,
    failed_names: frozenset[str],
    merge_inputs: MergeInputs,
) -> ScoreCalibration:
    scorer = domain.get_scorer(mode, method).mark_failed(failed_names)
    if merge_inputs and (merge := domain.get_merge(mode, method)):
        scorer = merge.create_scorer(scorer, merge_inputs)
    cache_key = model_id, mode, method, sorted(failed_names), merge_inputs
    return ScoreCalibration(scorer, organism, null == "random", cache_key)


def _validate_fitted_element(
    info: ElementInfo, fitted_info: ElementInfo, organism: str, null: Null
) -> None:
    """Raise `InputError` unless `info` can be the input that was fitted as `fitted_info`."""
    if null == "random":
        raise InputError(
            f"The null 'random' is unavailable: this model has no opinions of {info.name} on "
            "random sequences. Choose the null 'held-out', or omit that element."
        )
    # The integrator would interpret a missing column as a score of 0.
    organism_entry = ORGANISMS[organism]
    expected = {*fitted_info.compartments} & {*DOMAIN_COMPARTMENTS[organism_entry.domain]}
    missing = expected - organism_entry.absent_compartments - {*info.compartments}
    if missing and info.route == "upload" and not fitted_info.measures:
        raise InputError(
            f"This model was fitted to {info.name}'s scores for {', '.join(sorted(missing))}, "
            "which the file lacks. Upload the tool's complete output, or rename the upload with "
            "NAME:TOOL."
        )


def _resolve_choice(parameter: str, value: str | None, choices: Sequence[str]) -> str:
    """Validate `value`, or return the first of `choices` if it is None."""
    return choices[0] if value is None else validate_choice(parameter, value, choices)
