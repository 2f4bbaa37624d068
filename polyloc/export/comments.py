"""The comment lines that name a file's origin."""

from collections.abc import Iterator

from polyloc.prediction import Provenance
from polyloc.report.methods_text import describe_selection, get_default_merge_notice


def iter_origin_comments(provenance: Provenance, prefix: str = "# ") -> Iterator[str]:
    """Yield lines with the version, the options and the filter, each starting with `prefix`."""
    origin = (
        f"polyloc {provenance.polyloc_version}, model {provenance.model_id}, "
        f"organism {provenance.organism}, mode {provenance.mode}, method {provenance.method}"
    )
    notices = *provenance.list_warnings(), get_default_merge_notice(provenance)
    for text in origin, *notices, describe_selection(provenance):
        if text:
            yield f"{prefix}{text}\n"
