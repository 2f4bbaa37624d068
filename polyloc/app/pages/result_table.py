"""The view model of a job's result table: its filters, sort order, current page and links."""

from collections.abc import Mapping, Sequence
from typing import Any

from polyloc.app.pages.filter_labels import (
    MOTIF_LABELS,
    PRESET_LABELS,
    SIGNAL_LABELS,
    ActiveFilter,
    iter_active_filters,
)
from polyloc.app.pages.pagination import PAGE_SIZE, Pagination, parse_page_number
from polyloc.errors import InputError
from polyloc.filtering.presets import find_unsupported_reason
from polyloc.jobs.results.query import ResultQuery
from polyloc.jobs.results.reader import PredictionPage, ResultReader
from polyloc.report.formatting import (
    format_compartment,
    format_organism,
    get_organism_compartments,
)


class ResultTable:
    """The page of predictions that `query_parameters` selects.

    Invalid parameters set `error_message` and select the first page of the unfiltered table,
    in the requested order if that is valid.
    """

    signal_labels = SIGNAL_LABELS
    motif_labels = MOTIF_LABELS

    def __init__(
        self, job_url: str, results: ResultReader, query_parameters: Sequence[tuple[str, str]]
    ) -> None:
        self._job_url = job_url
        self._results = results
        self._compartments = results.provenance.compartments
        self.query_parameters = query_parameters
        self.error_message = ""
        page_number = parse_page_number(dict(query_parameters).get("page"))
        try:
            self.query = _parse_query(query_parameters)
            page = self._read_page((page_number - 1) * PAGE_SIZE)
        except InputError as error:
            self.error_message, page_number = str(error), 1
            try:
                self.query = _parse_query(
                    [item for item in query_parameters if item[0] in ("sort", "descending")]
                )
                page = self._read_page(0)
            except InputError:
                self.query = ResultQuery()
                page = self._read_page(0)
        self.pagination = Pagination(page_number, page.total_count).clamp_page()
        if self.pagination.current_page != page_number:
            page = self._read_page(self.pagination.offset)
        self.predictions = page.predictions
        self.active_filters = list(iter_active_filters(self.query))

    @property
    def selected_compartment(self) -> str | None:
        """The compartment whose statistics all rows show, if the query selects exactly one."""
        if self.query.compartment in self._compartments:
            return self.query.compartment
        return self.query.location[0] if len(self.query.location) == 1 else None

    @property
    def compartment_urls(self) -> Mapping[str, str]:
        return {name: self.build_filter_url(location=[name]) for name in self._compartments}

    @property
    def multi_location_rows(self) -> list[tuple[Sequence[str], int, str]]:
        """(Locations, protein count, URL) for each combination of called compartments."""
        return [
            (entry.locations, entry.count, self.build_filter_url(call=list(entry.locations)))
            for entry in self._results.summary.dual
        ]

    @property
    def membrane_type_rows(self) -> list[tuple[str, int, str]]:
        """(Membrane type, protein count, URL) for each type that occurs."""
        return [
            (name, count, self.build_filter_url(membrane_type=[name]))
            for name, count in self._results.summary.membrane_types.items()
        ]

    @property
    def preset_links(self) -> list[tuple[str, str]]:
        """(Label, URL) for each predefined filter that is relevant to this job."""
        summary = self._results.summary
        presets: list[tuple[str, object, dict[str, Any]]] = [
            *(
                (
                    label,
                    not find_unsupported_reason(name, self._results.provenance),
                    {"preset": name},
                )
                for name, label in PRESET_LABELS.items()
            ),
            ("Dual locations", summary.dual, {"dual": True}),
            ("Elements disagree", summary.disagreeing, {"disagreement": True}),
            ("Weak calls", summary.weak, {"weak": True}),
            ("Without a result", summary.records - summary.scored, {"scored": False}),
        ]
        return [
            (label, self.build_filter_url(**query_fields))
            for label, is_relevant, query_fields in presets
            if is_relevant
        ]

    def get_parameter_values(self, parameter_name: str) -> list[str]:
        """Return the unvalidated values of a query parameter, to repopulate the filter form."""
        return [value for name, value in self.query_parameters if name == parameter_name]

    def build_page_url(self, page_number: int = 1) -> str:
        """Return the URL of a page of the current query."""
        return self._build_url(self.query, page_number)

    def build_filter_url(self, **query_fields: Any) -> str:
        """Return the URL of the query that has only `query_fields`."""
        return self._build_url(ResultQuery(**query_fields))

    def build_url_without(self, removed_filter: ActiveFilter) -> str:
        """Return the URL of the current query without `removed_filter`."""
        query_fields = self.query.model_dump(exclude=set(removed_filter.query_fields))
        return self.build_filter_url(**query_fields)

    def build_sort_link(self, sort_key: str) -> tuple[str, str | None]:
        """Return the URL that sorts by `sort_key`, and the column's current `aria-sort` value."""
        current_order = None
        if self.query.sort == sort_key:
            current_order = "descending" if self.query.descending else "ascending"
            descending = not self.query.descending
        else:
            descending = sort_key == "tm_helices" or sort_key in self._compartments
        query = self.query.model_copy(update={"sort": sort_key, "descending": descending})
        return self._build_url(query), current_order

    def explain_empty_result(self) -> tuple[str, list[tuple[ActiveFilter, int]]]:
        """Return an explanation, and the responsible filters with each one's own match count."""
        match_counts = []
        for active_filter in self.active_filters:
            # Counting scans the job's rows, and a single filter is already known to match none.
            match_count = self._count_matches(active_filter) if len(self.active_filters) > 1 else 0
            if not match_count:
                return self._explain_unmatched_filter(active_filter), [(active_filter, 0)]
            match_counts.append((active_filter, match_count))
        return "Each filter lets some proteins through, but none passes them all.", match_counts

    def _read_page(self, offset: int) -> PredictionPage:
        return self._results.get_page(self.query, offset, PAGE_SIZE, exact_first=True)

    def _count_matches(self, active_filter: ActiveFilter) -> int:
        return self._results.get_page(ResultQuery(**active_filter.query_fields), 0, 0).total_count

    def _explain_unmatched_filter(self, active_filter: ActiveFilter) -> str:
        provenance = self._results.provenance
        for name in active_filter.query_fields.get("location", ()):
            if name not in get_organism_compartments(provenance):
                organism = format_organism(provenance.organism)
                return f"{format_compartment(name)} is never called for the organism {organism}."
        return f"No protein in this job passes the filter: {active_filter.label}."

    def _build_url(self, query: ResultQuery, page_number: int = 1) -> str:
        page_parameter = f"page={page_number}" if page_number > 1 else ""
        query_string = "&".join(filter(None, [query.to_query_string(), page_parameter]))
        return f"{self._job_url}{'?' if query_string else ''}{query_string}#proteins"


def _parse_query(query_parameters: Sequence[tuple[str, str]]) -> ResultQuery:
    # The filter form also submits its empty fields.
    query = ResultQuery.from_query_parameters(
        (name, value) for name, value in query_parameters if value and name != "page"
    )
    has_threshold = (query.min_score, query.max_p, query.max_q) != (None, None, None)
    if has_threshold and not query.compartment and len(query.location) == 1:
        return query.model_copy(update={"compartment": query.location[0]})
    return query
