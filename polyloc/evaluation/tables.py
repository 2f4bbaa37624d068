"""Collects a model's cross-validated metrics as tables, and formats them as Markdown."""

from collections.abc import Mapping

from polyloc.evaluation.cross_validation import (
    MetricTables,
    compute_metric_tables,
    cross_validate,
)
from polyloc.evaluation.statistics_validation import validate_statistics
from polyloc.model.loader import DomainModel, Model

type TableRows = Mapping[str, Mapping[str, float | str]]
"""Keyed by row name, then column name."""


def collect_metric_tables(model: Model, domain_name: str, mode: str) -> MetricTables:
    """Cross-validate the mode's default method, and add the tables that training stored."""
    domain = model.domains[domain_name]
    mode_entry = domain.entry.modes[mode]
    scorer = domain.get_scorer(mode, mode_entry.methods[0])
    # An element that a custom model reuses may score compartments that the model does not have.
    element_infos = [
        info
        for info in map(domain.get_element_info, mode_entry.element_keys)
        if info.name in scorer.integrator.element_names
        and info.compartments
        and {*info.compartments} <= {*scorer.compartments}
    ]
    stored_tables = model.manifest.quality.get(domain_name, {}).get(mode, {})
    tables = compute_metric_tables(scorer, element_infos, domain.entry.organisms[0])
    return {**tables, **validate_statistics(scorer), **stored_tables}


def summarize_metrics(domain: DomainModel) -> TableRows:
    """Cross-validate each method of the default mode, with and without external elements."""
    mode, mode_entry = next(iter(domain.entry.modes.items()))
    external_names = [domain.get_element_info(key).name for key in mode_entry.outside]
    rows = {}
    for method in mode_entry.methods:
        scorer = domain.get_scorer(mode, method)
        rows[method] = cross_validate(scorer).compute_summary()
        if external_names:
            result = cross_validate(scorer.mark_failed(external_names))
            rows[f"{method}, without {', '.join(external_names)}"] = result.compute_summary()
    return rows


def format_markdown_table(title: str, rows: TableRows) -> str:
    """Format `rows` with aligned columns, under a heading unless `title` is empty."""
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    lines = [["", *columns]]
    lines += [
        [name, *(_format_cell(row.get(column, "")) for column in columns)]
        for name, row in rows.items()
    ]
    widths = [max(3, *map(len, cells)) for cells in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    padded_lines = (map(str.ljust, line, widths, strict=True) for line in lines)
    table = "\n".join(f"| {' | '.join(cells)} |" for cells in padded_lines)
    return f"\n## {title}\n\n{table}" if title else table


def _format_cell(value: float | str) -> str:
    return f"{value:.3f}" if isinstance(value, float) else str(value)
