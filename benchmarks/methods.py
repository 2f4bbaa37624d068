"""Measure the tables of the replication report, and with --write update the pages that hold them.

python -m benchmarks.methods DATA [--model DIR] [--only NAME ...] [--write]
"""

import argparse
import os
from collections import defaultdict
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from benchmarks import methods_papers
from benchmarks.kernel_protocol import run_kernel_protocol
from benchmarks.methods_papers import MODE, ReportSection
from benchmarks.methods_speed import measure_method_overheads
from benchmarks.report_sections import PERFORMANCE_PATH, write_section
from polyloc.evaluation import bootstrap
from polyloc.evaluation.comparison import load_held_out_opinions
from polyloc.evaluation.data_files import read_csv_rows
from polyloc.evaluation.tables import format_markdown_table
from polyloc.model.loader import DomainModel, load_model

REPORT_PATH = Path(__file__).with_name("methods.md")

_CLASS_BY_TARGETP_LOCATION = {"Nuclear": "other", "Cytosole": "other"}


def evaluate_all_methods(domain: DomainModel) -> ReportSection:
    held_out, ensemble = load_held_out_opinions(domain, MODE)
    results = {
        method: bootstrap.evaluate_method(domain.get_scorer(MODE, method))
        for method in domain.entry.modes[MODE].methods
    }
    for name, result in bootstrap.evaluate_elements(held_out, ensemble).items():
        if result.supported_mask.all():
            results[name] = result
    unit_weights = bootstrap.draw_bootstrap_weights(len(held_out.labels), 0)
    rows = {}
    for name, result in results.items():
        summary = result.cross_validation.compute_summary()
        metrics = bootstrap.compute_bootstrap_metrics(result, unit_weights)
        rows[name] = {
            key.replace("_f1", " F1"): summary[key] for key in summary if key != "jaccard"
        }
        rows[name] |= {key.upper(): float(metrics[key][0, -1]) for key in ("auroc", "aupr", "gcc")}
    fit_descriptions = [
        f"`{method}` is {domain.get_scorer(MODE, method).integrator.describe_fit()}."
        for method in ("reduced-vote", "network")
    ]
    return ReportSection(rows, " ".join([f"{len(held_out.labels):,} proteins.", *fit_descriptions]))


def evaluate_kernel_protocol(data_directory: Path) -> ReportSection:
    rows = list(read_csv_rows(data_directory / "eukaryotes/targetp1_nonplant.csv.gz"))
    classes = [_CLASS_BY_TARGETP_LOCATION.get(row["location"], row["location"]) for row in rows]
    metrics, weights = run_kernel_protocol([row["sequence"] for row in rows], classes)
    return ReportSection(metrics, f"{len(rows):,} proteins. {describe_kernel_weights(weights)}")


def describe_kernel_weights(weights: dict[str, float]) -> str:
    weight_by_region: dict[str, float] = defaultdict(float)
    for name, weight in weights.items():
        weight_by_region[name.split(": ")[0]] += weight
    regions = ", ".join(f"{region} {weight:.2f}" for region, weight in weight_by_region.items())
    top_names = sorted(weights, key=weights.__getitem__, reverse=True)[:4]
    top_kernels = ", ".join(f"`{name}` {weights[name]:.2f}" for name in top_names)
    return (
        f"Of the {len(weights)} kernels, {sum(map(bool, weights.values()))} have a weight. "
        f"By region: {regions}. The largest: {top_kernels}."
    )


def main() -> None:
    # Speed is first, so that start-up is timed before anything is cached.
    builder_by_section = {
        "speed": lambda: measure_method_overheads(model, arguments.data),
        "all": lambda: evaluate_all_methods(domain),
        "animals": lambda: methods_papers.evaluate_votes_on_animals(domain),
        "fungi": lambda: methods_papers.evaluate_trees_on_fungi(domain),
        "plants": lambda: methods_papers.evaluate_psi_on_plants(domain),
        "weights": lambda: ReportSection(
            {}, describe_kernel_weights(domain.get_element("motif-kernels").kernel_weights)
        ),
        "kernels": lambda: evaluate_kernel_protocol(arguments.data),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory of the published data sets")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--only", nargs="+", choices=builder_by_section, default=builder_by_section)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    model = load_model(arguments.model)
    domain = model.domains["eukaryote"]
    for name, build_section in builder_by_section.items():
        if name not in arguments.only:
            continue
        rows, caption = build_section()
        text = f"{format_markdown_table('', rows)}\n\n{caption}" if rows else caption
        print(f"\n## {name}\n\n{text}", flush=True)
        if arguments.write:
            write_section(PERFORMANCE_PATH if name == "speed" else REPORT_PATH, name, text)


if __name__ == "__main__":
    main()
