"""HTML export: a standalone report that needs no server and no network."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

from markupsafe import Markup

from polyloc.export.buffering import encode_blocks
from polyloc.export.silent_elements import SilentElementTracker
from polyloc.prediction import Prediction, Provenance
from polyloc.report.jinja import get_environment
from polyloc.report.methods_text import describe_selection

# The details of one protein take about 25 kB, so a browser could not open those of a proteome.
MAX_DETAILED_RECORDS = 200
_STYLESHEET_NAMES = ("base.css", "report.css")
_READ_BLOCK_CHARACTERS = 1 << 16


@dataclass
class _SummaryCounts:
    """The totals that the report shows above its table."""

    record_count: int = 0
    scored_count: int = 0
    call_counts: Counter[str] = field(default_factory=Counter)
    multi_location_counts: Counter[tuple[str, ...]] = field(default_factory=Counter)
    membrane_type_counts: Counter[str | None] = field(default_factory=Counter)
    missing_element_counts: Counter[str] = field(default_factory=Counter)

    def add_prediction(self, prediction: Prediction) -> None:
        self.record_count += 1
        self.scored_count += bool(prediction.locations)
        self.call_counts.update(prediction.locations)
        self.membrane_type_counts[prediction.annotation.membrane_type] += 1
        self.missing_element_counts.update(prediction.lacking)
        if len(prediction.locations) > 1:
            self.multi_location_counts[tuple(sorted(prediction.locations))] += 1


def write_html(
    provenance: Provenance, predictions: Iterable[Prediction], warnings: Sequence[str]
) -> Iterator[bytes]:
    """Yield a report with a row per record, and details for the first `MAX_DETAILED_RECORDS`."""
    table_macros: Any = get_environment().get_template("report/table.html").module
    counts, tracker = _SummaryCounts(), SilentElementTracker()
    detailed_predictions: list[Prediction] = []
    # The summary precedes the rows but depends on all of them, so they are buffered on disk.
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace", newline="") as row_file:
        for prediction in tracker.track_predictions(predictions):
            counts.add_prediction(prediction)
            detail_link = None
            if len(detailed_predictions) < MAX_DETAILED_RECORDS:
                detailed_predictions.append(prediction)
                detail_link = f"#record-{prediction.protein.record}"
            row_file.write(table_macros.render_row(provenance, prediction, detail_link))
        row_file.seek(0)
        page_template = get_environment().get_template("report/single_file.html")
        yield from encode_blocks(
            page_template.generate(
                provenance=provenance,
                warnings=warnings,
                counts=counts,
                silent_elements=tracker.silent_elements,
                selection_text=describe_selection(provenance),
                detailed_predictions=detailed_predictions,
                row_blocks=map(Markup, iter(lambda: row_file.read(_READ_BLOCK_CHARACTERS), "")),
                style=_read_static_files(*_STYLESHEET_NAMES),
                script=_read_static_files("single_file.js"),
            )
        )


def _read_static_files(*file_names: str) -> Markup:
    static_directory = files("polyloc") / "static"
    contents = ((static_directory / name).read_text(encoding="utf-8") for name in file_names)
    return Markup("\n".join(contents))
