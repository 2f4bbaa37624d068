"""Request options and result types. Field names are public and stored as JSON keys.

The class docstrings of `Options` and `Provenance` appear in the OpenAPI document.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, Literal, Self, overload

from pydantic import TypeAdapter

from polyloc.annotation import (
    MEMBRANE_ELEMENT,
    TARGETING_ELEMENT,
    Annotation,
    collect_reported_features,
)
from polyloc.core.text import format_count, join_words
from polyloc.elements.features import FEATURE_KINDS
from polyloc.elements.opinion import Feature, Opinion
from polyloc.elements.protocol import ElementInfo
from polyloc.integration.strata import DEFAULT_MIN_LENGTH
from polyloc.proteins.aliases import parse_aliases
from polyloc.proteins.organisms import AUTO
from polyloc.proteins.protein import Protein

Null = Literal["held-out", "random"]

UNCALIBRATED_NOTE = "the precisions and p-values do not hold"

_MAX_LISTED_MATCHES = 5


# The idempotency hash includes this class's `repr`, so its name and fields are fixed.
@dataclass(frozen=True)
class Options:
    organism: str = AUTO
    mode: str | None = None
    """None selects the model's default; the same holds for `method`."""
    method: str | None = None
    null: Null = "held-out"


@dataclass(frozen=True)
class Selection:
    """The filter that chose a result's records."""

    filter: str
    record_count: int
    total_count: int
    """The number of records before any filter."""


@dataclass(frozen=True)
class OrganismInference:
    """What the sequences showed about the proteins whose headers name no organism."""

    classifier: str
    probabilities: dict[str, float]
    """By group: its estimated share of a mixed sample, or else the probability that it is right."""


@dataclass(frozen=True)
class OrganismGroup:
    """One part of a mixed sample."""

    organism: str
    protein_count: int
    """Until a job is done, only the proteins whose headers name the group."""
    compartments: tuple[str, ...]
    element_names: tuple[str, ...]
    method_detail: str


@dataclass(frozen=True)
class Provenance:
    """How a result was made."""

    polyloc_version: str
    model_name: str
    model_id: str
    encoder: str
    organism: str
    organism_inferred: bool
    mode: str
    method: str
    null: Null
    compartments: tuple[str, ...]
    elements: tuple[ElementInfo, ...]
    method_detail: str = ""
    """The integrator's fitted parameters as text, such as the weights of a vote."""
    fitted_outside: tuple[str, ...] = ()
    """Names of the external elements that the integrator was fitted to."""
    selection: Selection | None = None
    """None if the result holds every record."""
    groups: tuple[OrganismGroup, ...] = ()
    """Empty unless `organism` is "mixed"."""
    inference: OrganismInference | None = None
    """None unless each protein's group is inferred, or the one group is in doubt."""

    @property
    def organisms(self) -> tuple[str, ...]:
        """The keys of `ORGANISMS` that the proteins are in."""
        return tuple(group.organism for group in self.groups) or (self.organism,)

    def get_organism(self, prediction: Prediction) -> str:
        """Return the group of `prediction`. A skipped record of a mixed sample has none."""
        return prediction.organism if self.groups else self.organism

    def select_group(self, prediction: Prediction) -> Self:
        """Return the provenance of the one group that `prediction` was scored in."""
        if not self.groups:
            return self
        group = next(
            (item for item in self.groups if item.organism == prediction.organism), self.groups[0]
        )
        info_by_name = {info.name: info for info in self.elements}
        infos = (info_by_name[name] for name in group.element_names)
        return replace(
            self,
            organism=group.organism,
            compartments=group.compartments,
            elements=tuple(_restrict_compartments(info, group.compartments) for info in infos),
            method_detail=group.method_detail,
            groups=(),
            inference=None,
        )

    def count_groups(self, protein_counts: Mapping[str, int]) -> Self:
        """Return a copy whose groups have `protein_counts`, largest first."""
        groups = (
            replace(group, protein_count=protein_counts.get(group.organism, 0))
            for group in self.groups
        )
        return replace(self, groups=tuple(sorted(groups, key=lambda group: -group.protein_count)))

    def list_warnings(self) -> list[str]:
        """Return the warning about a mixed sample, with its counts, or nothing."""
        counts = [
            f"{group.protein_count:,} {group.organism}"
            for group in self.groups
            if group.protein_count
        ]
        message = (
            f"This is a mixed sample: {join_words(counts)}. Each protein was scored in its own "
            "organism group. If all are of one group, state the organism."
        )
        return [message] if len(counts) > 1 else []

    def add_selection(self, description: str, record_count: int, input_count: int) -> Self:
        """Return a copy that records one more filter, unless `description` is empty."""
        if not description:
            return self
        if self.selection:
            description = f"{self.selection.filter}, then {description}"
            input_count = self.selection.total_count
        return replace(self, selection=Selection(description, record_count, input_count))

    @property
    def unfitted_outside(self) -> tuple[str, ...]:
        """Names of the external elements merged by the default rule, which p-values ignore."""
        external_names = (info.name for info in self.elements if not info.is_builtin)
        return tuple(name for name in external_names if name not in self.fitted_outside)


@dataclass(frozen=True, slots=True)
class SublocationCall:
    """A part of a called compartment. Its numbers assume that the protein is in `compartment`."""

    name: str
    label: str
    """The name within the compartment, such as "Inner membrane"."""
    compartment: str
    go: str
    score: float
    precision: float
    """The fraction of such calls that were right, among held-out proteins of the compartment."""


@dataclass(frozen=True, slots=True)
class AlternativeCall:
    """The built-in elements' call in a second organism group that the protein may be in."""

    organism: str
    probability: float
    locations: tuple[str, ...]


class _ResultMember:
    """Holds the provenance for the HTML display, outside the fields that are stored."""

    __slots__ = ("_provenance",)


@dataclass(frozen=True, slots=True)
class Prediction(_ResultMember):
    """One protein's result. Numeric fields are keyed by compartment, and empty if unscored."""

    protein: Protein
    locations: tuple[str, ...] = ()
    """The called compartments, in descending order of score."""
    scores: dict[str, float] = field(default_factory=dict)
    thresholds: dict[str, float] = field(default_factory=dict)
    p_values: dict[str, float] = field(default_factory=dict)
    q_values: dict[str, float] = field(default_factory=dict)
    """Empty until every protein of the input is scored."""
    precisions: dict[str, float] = field(default_factory=dict)
    """The fraction of held-out proteins with a similar score that are in the compartment."""
    opinions: dict[str, Opinion] = field(default_factory=dict)
    note: str = ""
    paths: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For tree methods, each compartment's decision path from root to leaf."""
    reconciled: Annotation | None = None
    """Read `annotation` instead. None in results that a release up to 0.2.0 stored."""
    sublocations: tuple[SublocationCall, ...] = ()
    """In the order of `locations`, then in descending order of score."""
    organism: str = ""
    """In a mixed sample, the protein's group. Otherwise empty: the provenance has it."""
    alternative: AlternativeCall | None = None
    """None unless the group is in doubt and changes the call."""

    @property
    def id(self) -> str:
        return self.protein.id

    @property
    def weak(self) -> bool:
        """Whether no score reached its threshold, so that the likeliest compartment is called."""
        return bool(self.locations) and all(
            score < self.thresholds[name] for name, score in self.scores.items()
        )

    @property
    def is_calibrated(self) -> bool:
        """False if too few held-out proteins are as short for a precision or p-value to apply."""
        if self.reconciled is None:
            return len(self.protein.sequence) >= DEFAULT_MIN_LENGTH
        return UNCALIBRATED_NOTE not in self.note

    @property
    def called_by_rule(self) -> bool:
        """Whether a sorting rule replaced the call that the scores gave. `note` names the rule."""
        is_below_threshold = (self.scores[name] < self.thresholds[name] for name in self.locations)
        return any(is_below_threshold) and not self.weak

    @property
    def lacking(self) -> tuple[str, ...]:
        """Names of the elements that failed."""
        return tuple(name for name, opinion in self.opinions.items() if opinion.state == "failed")

    @property
    def annotation(self) -> Annotation:
        """The peptide, topology, anchors and motifs."""
        return self.reconciled or collect_reported_features(self.opinions)

    @property
    def peptide(self) -> Feature | None:
        """The signal or transit peptide, if there is one."""
        return self.annotation.peptide

    @property
    def signal(self) -> str | None:
        """The peptide's abbreviation (as SP) or "none". None if `targeting` gave no opinion."""
        if not self._has_opinion(TARGETING_ELEMENT):
            return None
        return FEATURE_KINDS[self.peptide.kind].abbreviation if self.peptide else "none"

    @property
    def cleavage_site(self) -> int | None:
        """The 1-based position of the peptide's last residue."""
        return self.peptide.end if self.peptide else None

    @property
    def tm_helices(self) -> int | None:
        """The number of transmembrane helices. None if `membrane` gave no opinion."""
        if not self._has_opinion(MEMBRANE_ELEMENT):
            return None
        return sum(feature.kind == "helix" for feature in self.annotation.topology)

    def add_q_values(self, q_value_tables: Mapping[str, Mapping[float, float]]) -> Self:
        """Return a copy with q-values. `q_value_tables` is keyed by compartment, then p-value."""
        q_values = {name: q_value_tables[name][p_value] for name, p_value in self.p_values.items()}
        return replace(self, q_values=q_values)

    def _has_opinion(self, element_name: str) -> bool:
        return element_name in self.opinions and self.opinions[element_name].state == "given"

    def __repr__(self) -> str:
        calls = ", ".join(f"{name} {self.scores[name]:g}" for name in self.locations)
        return f"<Prediction {self.id[:60]}: {calls or self.note}{' (weak)' * self.weak}>"

    def _repr_html_(self) -> str:
        provenance = getattr(self, "_provenance", None)
        return str(
            _call_notebook_function(
                "render_prediction", self, provenance and provenance.select_group(self)
            )
        )


PREDICTION_JSON = TypeAdapter(Prediction)


@dataclass(frozen=True)
class ResultStream:
    """A result whose predictions can be read only once."""

    provenance: Provenance
    predictions: Iterator[Prediction]
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Result(Sequence[Prediction]):
    """One prediction per input record, in input order."""

    provenance: Provenance
    predictions: list[Prediction] = field(repr=False)
    warnings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for prediction in self.predictions:
            object.__setattr__(prediction, "_provenance", self.provenance)

    def __repr__(self) -> str:
        return (
            f"<Result: {format_count(len(self), 'record')}, {self.provenance.organism}, "
            f"{self.provenance.mode} mode>"
        )

    def _repr_html_(self) -> str:
        return str(_call_notebook_function("render_result", self))

    def __len__(self) -> int:
        return len(self.predictions)

    def __iter__(self) -> Iterator[Prediction]:
        return iter(self.predictions)

    @overload
    def __getitem__(self, index: int | str) -> Prediction: ...
    @overload
    def __getitem__(self, index: slice) -> list[Prediction]: ...
    def __getitem__(self, index: int | str | slice) -> Prediction | list[Prediction]:
        """A string is an id or else, in any case, an accession or gene name of one record."""
        if not isinstance(index, str):
            return self.predictions[index]
        matches = self._predictions_by_alias.get(index.casefold(), [])
        matches = [match for match in matches if match.id == index] or matches
        if not matches:
            raise KeyError(f"No record has the id, accession or gene name {index[:60]!r}.")
        if len(matches) > 1:
            listed_matches = ", ".join(
                f"{match.id[:60]} (record {match.protein.record})"
                for match in matches[:_MAX_LISTED_MATCHES]
            )
            raise KeyError(
                f"{index[:60]!r} matches {len(matches):,} records, among them {listed_matches}. "
                "Use a unique id or an index."
            )
        return matches[0]

    def __contains__(self, value: object) -> bool:
        if isinstance(value, str):
            return value.casefold() in self._predictions_by_alias
        return value in self.predictions

    def to_dataframe(self) -> Any:
        """Return a pandas DataFrame with the rows and columns of the TSV."""
        return _call_notebook_function("convert_result", self)

    @cached_property
    def _predictions_by_alias(self) -> dict[str, list[Prediction]]:
        predictions_by_alias = defaultdict(list)
        for prediction in self.predictions:
            for alias in {prediction.id.casefold(), *parse_aliases(prediction.protein.header)}:
                predictions_by_alias[alias].append(prediction)
        return dict(predictions_by_alias)


def _restrict_compartments(info: ElementInfo, compartments: Sequence[str]) -> ElementInfo:
    if not info.is_builtin:
        return info
    return replace(info, compartments=tuple(filter(compartments.__contains__, info.compartments)))


def _call_notebook_function(name: str, *arguments: object) -> Any:
    # The exports import this module, so the function is resolved on first use.
    return resolve_name(f"polyloc.export.notebook:{name}")(*arguments)
