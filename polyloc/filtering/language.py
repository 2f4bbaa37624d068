"""The filter parameters, and their parsing from text, mappings and query strings."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from itertools import islice
from typing import Annotated, Any, Literal, Self, get_args, get_origin
from urllib.parse import parse_qsl, urlencode

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from polyloc.errors import InputError, validate_choice

# Plain assignments, because a `type` alias would become a named schema in the OpenAPI document.
Preset = Literal["secretome", "surfaceome", "membrane"]
NonNegativeCount = Annotated[int, Field(ge=0, le=1_000_000_000)]
ShortText = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]
_Probability = Annotated[float, Field(ge=0, le=1)]
_NameList = Annotated[list[ShortText], Field(max_length=50)]
_Id = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]

type FilterExpression = str | Mapping[str, Any]
"""A query string such as `secretome&min_length=50`, or the same parameters as a mapping."""

_MAX_DESCRIBED_VALUES = 5
# Keyed by pydantic's error type or, failing that, by its first word.
_EXPECTED_VALUES = {
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "literal_error": "{expected}",
    "greater_than_equal": "at least {ge:,.0f}",
    "less_than_equal": "at most {le:,.0f}",
    "too_long": "at most {max_length:,} values",
    "string_too_long": "at most {max_length:,} characters",
}


class ResultFilter(BaseModel):
    """A protein must match every parameter that is set."""

    # Ignoring a misspelt filter would silently return unfiltered results.
    model_config = ConfigDict(extra="forbid")

    preset: Preset | None = Field(default=None, description="A predefined set of proteins.")
    search: ShortText = Field(default="", description="Text in the id or header, in any case.")
    location: _NameList = Field(default=[], description="Called in any of these compartments.")
    call: _NameList = Field(
        default=[], description="Called in all of these compartments, and in no other."
    )
    dual: bool | None = Field(default=None, description="Called in two or more compartments.")
    compartment: ShortText | None = Field(
        default=None, description="The compartment that `min_score`, `max_p` and `max_q` are about."
    )
    min_score: _Probability | None = None
    max_p: _Probability | None = None
    max_q: _Probability | None = None
    signal: _NameList = Field(
        default=[], description="Has any of these, such as `SP`, `mTP` or `none`."
    )
    motif: _NameList = Field(
        default=[], description="Has all of these motifs, such as `er_retention`."
    )
    without_motif: _NameList = Field(default=[], description="Has none of these motifs.")
    membrane_type: _NameList = Field(
        default=[], description="Is any of these, such as `soluble` or `transmembrane`."
    )
    min_helices: NonNegativeCount | None = None
    max_helices: NonNegativeCount | None = None
    min_length: NonNegativeCount | None = None
    max_length: NonNegativeCount | None = None
    disagreement: bool | None = Field(
        default=None, description="An element backs only compartments that do not fit the call."
    )
    weak: bool | None = Field(default=None, description="No score reaches its threshold.")
    scored: bool | None = Field(default=None, description="False finds the records without scores.")
    organism: _NameList = Field(default=[], description="Is in any of these organism groups.")
    record: list[NonNegativeCount] = Field(
        default=[], max_length=1000, description="Places in the input, from 1."
    )
    id: list[_Id] = Field(
        default=[],
        description="Has any of these ids, accessions or gene names, in any case.",
    )

    @classmethod
    def validate_parameter_names(cls, names: Iterable[str]) -> None:
        """Raise `InputError` for an unknown name, or a repeated one that takes a single value."""
        seen_names = set()
        for name in names:
            if name not in cls.model_fields:
                if similar_names := get_close_matches(name[:60], cls.model_fields, n=1):
                    raise InputError(
                        f"Invalid parameter {name[:60]!r}. Did you mean {similar_names[0]}?"
                    )
                validate_choice("parameter", name, cls.model_fields)
            if name in seen_names and not cls._is_list_field(name):
                raise InputError(f"The parameter {name} is repeated, but takes a single value.")
            seen_names.add(name)

    @classmethod
    def from_query_parameters(cls, parameters: Iterable[tuple[str, Any]]) -> Self:
        """Parse (name, value) pairs. Raises `InputError` for an invalid name or value."""
        parameters = list(parameters)
        cls.validate_parameter_names(name for name, _ in parameters)
        field_values: dict[str, Any] = {}
        for name, value in parameters:
            if cls._is_list_field(name):
                field_values.setdefault(name, []).append(value)
            else:
                field_values[name] = value
        try:
            return cls.model_validate(field_values)
        except ValidationError as error:
            messages = dict.fromkeys(map(_describe_invalid_value, error.errors()))
            raise InputError(" ".join(islice(messages, _MAX_DESCRIBED_VALUES))) from None

    def to_query_string(self) -> str:
        """Encode the fields that differ from their defaults."""
        return _encode_parameters(self.model_dump(exclude_defaults=True))

    def describe_filter(self) -> str:
        """Return the filter as a query string, with each long list replaced by its length."""
        values = self.model_dump(include=set(ResultFilter.model_fields), exclude_defaults=True)
        for name in "record", "id":
            if len(values.get(name, ())) > _MAX_DESCRIBED_VALUES:
                values[name] = f"list-of-{len(values[name])}"
        return _encode_parameters(values).removeprefix("preset=")

    @classmethod
    def _is_list_field(cls, name: str) -> bool:
        return get_origin(cls.model_fields[name].annotation) is list


def parse_filter(*expressions: FilterExpression) -> ResultFilter:
    """Combine `expressions` into one filter. Raises `InputError` if any is invalid."""
    parameters = []
    for expression in expressions:
        if isinstance(expression, str):
            parameters += _parse_query_string(expression)
        elif isinstance(expression, Mapping):
            parameters += _flatten_mapping(expression)
        else:
            raise InputError(f"A filter is a string or a mapping, not {type(expression).__name__}.")
    return ResultFilter.from_query_parameters(parameters)


def _describe_invalid_value(detail: ErrorDetails) -> str:
    error_type = detail["type"]
    template = _EXPECTED_VALUES.get(error_type) or _EXPECTED_VALUES.get(error_type.split("_")[0])
    expected = template.format_map(detail.get("ctx", {})) if template else "printable text"
    return f"Invalid {detail['loc'][0]} {str(detail['input'])[:60]!r}. Expected {expected}."


def _parse_query_string(query_string: str) -> list[tuple[str, Any]]:
    parameters: list[tuple[str, Any]] = []
    for name, value in parse_qsl(query_string, keep_blank_values=True):
        name, value = name.strip(), value.strip()
        if value:
            parameters.append((name, value))
        elif name in ResultFilter.model_fields:
            raise InputError(f"The filter {name} has no value. Write {name}=VALUE.")
        else:
            parameters.append(("preset", validate_choice("preset", name, get_args(Preset))))
    return parameters


def _flatten_mapping(mapping: Mapping[str, Any]) -> list[tuple[str, Any]]:
    parameters = []
    for name, value in mapping.items():
        is_collection = isinstance(value, Iterable) and not isinstance(value, str)
        values = list(value) if is_collection else [value]
        # An empty list would disable the filter, and so select every protein.
        if not values:
            raise InputError(f"The filter {name} is an empty list. Give at least one value.")
        parameters += [(name, item) for item in values if value is not None]
    return parameters


def _encode_parameters(values: Mapping[str, Any]) -> str:
    parameters = {
        name: str(value).lower() if isinstance(value, bool) else value
        for name, value in values.items()
    }
    return urlencode(parameters, doseq=True)
