"""Writes a benchmark's figures into a marked section of a Markdown file."""

import re
from pathlib import Path

PERFORMANCE_PATH = Path(__file__).parents[1] / "docs/performance.md"


def write_section(path: Path, name: str, text: str) -> None:
    """Replace the text between the markers `<!-- name -->` and `<!-- /name -->`."""
    prefix, _, suffix = re.split(rf"<!-- /?{name} -->", path.read_text(encoding="utf-8"))
    path.write_text(f"{prefix}<!-- {name} -->\n{text}\n<!-- /{name} -->{suffix}", "utf-8")
