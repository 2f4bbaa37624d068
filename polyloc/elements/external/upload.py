"""Converts a tool's uploaded result files to an element."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import IO

from polyloc.core.cpu_budget import exempt_from_cpu_budget
from polyloc.core.files import LineLimit, check_line_counts, hash_file
from polyloc.core.text import join_words
from polyloc.elements.external.common.config import validate_element_name
from polyloc.elements.external.record_matching import MatchResult, match_records
from polyloc.elements.opinion import Opinion
from polyloc.elements.parsers.base import ParsedRecord, RawText
from polyloc.elements.parsers.organism_groups import OrganismMismatchError
from polyloc.elements.parsers.registry import Tool, get_tool
from polyloc.elements.precomputed import PrecomputedElement
from polyloc.elements.protocol import ElementInfo
from polyloc.errors import InputError, LimitError
from polyloc.proteins.compartments import ALL_COMPARTMENTS
from polyloc.proteins.protein import Protein

# A file may have this many for each result that `max_results` allows.
MAX_LINES_PER_RESULT = 50
MAX_FEATURES_PER_RESULT = 10

_MAX_PARSER_WARNINGS = 5


@dataclass(frozen=True, kw_only=True)
class _UploadElement(PrecomputedElement):
    """Attaches the file's lines to an opinion on demand, since each copy has the table's header."""

    raw_texts: Mapping[int, RawText] = field(repr=False)

    def get_opinion(self, record: int) -> Opinion:
        opinion, raw_text = super().get_opinion(record), self.raw_texts.get(record)
        return raw_text.attach_to(opinion) if raw_text else opinion


def read_upload(
    tool: str,
    files: IO[bytes] | list[IO[bytes]],
    proteins: Iterable[Protein],
    max_bytes: int | None = None,
    organism: str | None = None,
    max_results: int | None = None,
) -> PrecomputedElement:
    """Parse one or several seekable `files`, and match their joined results to `proteins`.

    `tool` is `TOOL`, or `NAME:TOOL` to name the element. Raises `InputError` unless each file has
    a valid result, and at least one protein has a usable one.
    """
    name, _, tool_name = tool.strip().lower().rpartition(":")
    definition = get_tool(tool_name)
    name = name or definition.name
    validate_element_name(name)
    if organism is not None and organism not in definition.organisms:
        raise InputError(
            f"{definition.label} does not support the organism {organism}, only "
            f"{', '.join(definition.organisms)}. Omit its file, or choose another organism."
        )
    files = files if isinstance(files, list) else [files]
    records: list[ParsedRecord] = []
    for number, file in enumerate(files, start=1):
        subject = f"File {number} of {len(files)}" if len(files) > 1 else "The file"
        records += _parse_upload(
            f"{subject} for {name}",
            definition,
            file,
            organism,
            max_bytes,
            max_results,
            records,
        )
    matches = match_records(records, proteins)
    _validate_matches(name, matches)

    scored_compartments = {key for opinion in matches.opinions.values() for key in opinion.scores}
    if definition.omits_low_scores:
        scored_compartments.update(definition.compartments)
    source = f"{len(files)} uploaded files" if len(files) > 1 else "an uploaded file"
    info = ElementInfo(
        name,
        _hash_files(files)[:12],
        f"{definition.label}, from {source}",
        definition.organisms,
        tuple(filter(scored_compartments.__contains__, ALL_COMPARTMENTS)),
        cost=0.0,
        route="upload",
        min_length=definition.min_length,
        max_length=definition.max_length,
    )
    parser_warnings = dict.fromkeys(record.warning for record in records if record.warning)
    warnings = (*_iter_match_warnings(matches), *islice(parser_warnings, _MAX_PARSER_WARNINGS))
    return _UploadElement(
        info,
        matches.opinions,
        tuple(f"{name}: {warning}." for warning in warnings),
        raw_texts=matches.raw_texts,
    )


def read_sample_upload(
    tool: str,
    files: list[IO[bytes]],
    proteins: Iterable[Protein],
    max_bytes: int | None,
    organisms: Sequence[str],
    max_results: int | None,
) -> PrecomputedElement:
    """Call `read_upload` for the first of a sample's `organisms` that the files are valid for.

    In a mixed sample, the element supports only the groups for which they read the same.
    """

    def read_group(organism: str) -> PrecomputedElement:
        for file in files:
            file.seek(0)
        return read_upload(tool, files, proteins, max_bytes, organism, max_results)

    first_upload, supported_organisms, errors = None, [], []
    for organism in organisms:
        try:
            # The first reading has shown that the files are within the budget.
            with exempt_from_cpu_budget() if first_upload else nullcontext():
                upload = read_group(organism)
        except LimitError:
            raise
        except InputError as error:
            errors.append(error)
            continue
        first_upload = first_upload or upload
        if upload is first_upload or upload.opinions == first_upload.opinions:
            supported_organisms.append(organism)
    if first_upload is None:
        raise errors[0]
    if len(organisms) == 1:
        return first_upload
    info = replace(first_upload.info, organisms=tuple(supported_organisms))
    warnings = first_upload.warnings
    if len(supported_organisms) < len(organisms):
        warnings += (f"{info.name}: applies only to {join_words(supported_organisms)} proteins.",)
    return replace(first_upload, info=info, warnings=warnings)


def _hash_files(files: Sequence[IO[bytes]]) -> str:
    digests = sorted(map(hash_file, files))
    return (
        digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()
    )


def _parse_upload(
    subject: str,
    tool: Tool,
    file: IO[bytes],
    organism: str | None,
    max_bytes: int | None,
    max_results: int | None,
    previous_records: Sequence[ParsedRecord],
) -> list[ParsedRecord]:
    """Parse the file that errors call `subject`. `previous_records` count toward the limits."""
    try:
        records = _read_records(tool, file, organism, max_bytes, max_results, previous_records)
    except OrganismMismatchError as error:
        raise InputError(f"{subject} is for another organism group. {error}") from error
    except InputError as error:
        raise type(error)(f"{subject} cannot be read. {error}") from error
    if all(record.opinion.state == "failed" for record in records):
        cause = f" For {records[0].id[:60]!r}, {records[0].opinion.reason}." if records else ""
        raise InputError(
            f"{subject} contains no result in the expected format ({tool.label}).{cause} "
            f"Provide {tool.upload_hint}, with any tabs intact, or choose another tool."
        )
    return records


def _read_records(
    tool: Tool,
    file: IO[bytes],
    organism: str | None,
    max_bytes: int | None,
    max_results: int | None,
    previous_records: Sequence[ParsedRecord],
) -> list[ParsedRecord]:
    if max_results is None:
        return list(tool.parse_file(file, max_bytes, organism))
    check_line_counts(file, max_bytes, [LineLimit(MAX_LINES_PER_RESULT * max_results, "lines")])
    records: list[ParsedRecord] = []
    feature_count = sum(len(record.opinion.features) for record in previous_records)
    max_features = MAX_FEATURES_PER_RESULT * max_results
    for record in tool.parse_file(file, max_bytes, organism):
        records.append(record)
        feature_count += len(record.opinion.features)
        result_count = len(previous_records) + len(records)
        if result_count > max_results or feature_count > max_features:
            limit = (
                f"{max_results:,} results"
                if result_count > max_results
                else f"{max_features:,} segments"
            )
            raise LimitError(
                f"It exceeds the limit of {limit} for this number of proteins. "
                "Keep only the results for the proteins that you submit."
            )
    return records


def _validate_matches(name: str, matches: MatchResult) -> None:
    if not matches.opinions:
        raise InputError(
            f"The file for {name} matches no protein. It has ids such as "
            f"{_format_examples(matches.unmatched_ids)}, and the proteins have "
            f"{_format_examples(list(matches.protein_ids.values()))}. "
            "Run the tool on the same FASTA file."
        )
    if all(opinion.state == "failed" for opinion in matches.opinions.values()):
        reason = next(iter(matches.opinions.values())).reason
        raise InputError(
            f"The file for {name} has no usable result for any protein: {reason}. "
            "Run the tool on the same FASTA file, with short, unique ids."
        )


def _iter_match_warnings(matches: MatchResult) -> Iterator[str]:
    protein_ids, opinions = matches.protein_ids, matches.opinions
    if missing_ids := [name for record, name in protein_ids.items() if record not in opinions]:
        yield (
            f"the file has no result for {len(missing_ids):,} of {len(protein_ids):,} protein(s), "
            f"such as {_format_examples(missing_ids)}"
        )
    if failures := [record for record, opinion in opinions.items() if opinion.state == "failed"]:
        yield (
            f"{len(failures):,} protein(s) have no usable result; their notes give the reason. "
            f"For {protein_ids[failures[0]][:60]!r}, {opinions[failures[0]].reason}"
        )
    if all(opinion.state != "given" for opinion in opinions.values()):
        yield "the file makes no prediction for any of the proteins"
    if matches.unmatched_ids:
        yield (
            f"{len(matches.unmatched_ids):,} result(s) match no protein, "
            f"such as {_format_examples(matches.unmatched_ids)}"
        )
    if matches.truncated_ids:
        yield (
            f"{len(matches.truncated_ids):,} id(s) were matched as truncated by the tool, "
            f"such as {_format_examples(matches.truncated_ids)}"
        )
    if matches.redescribed_ids:
        yield (
            f"{len(matches.redescribed_ids):,} id(s) were matched without their description, "
            f"which the proteins lack, such as {_format_examples(matches.redescribed_ids)}"
        )


def _format_examples(ids: Sequence[str]) -> str:
    return " and ".join(repr(protein_id[:60]) for protein_id in ids[:2]) or "none"
