"""The options with which a job can run again. A rerun that would be refused is not offered."""

from dataclasses import dataclass
from typing import get_args

from polyloc.app.pages.mode_advice import ACCURATE_MODE
from polyloc.elements.parsers.organism_groups import GROUP_SPECIFIC_TOOLS
from polyloc.elements.parsers.registry import TOOLS
from polyloc.elements.protocol import ElementInfo
from polyloc.errors import InputError
from polyloc.jobs.service import JobService
from polyloc.model.loader import Model
from polyloc.prediction import Null, Options, Provenance


@dataclass(frozen=True)
class RerunChoices:
    values_by_option: dict[str, list[str]]
    """For each field of `Options`: the valid values that the job did not use."""
    refusal: str = ""
    """Why the job cannot run again with any options."""


def build_rerun_choices(
    job_service: JobService, provenance: Provenance, record_count: int
) -> RerunChoices:
    model = job_service.model
    try:
        job_service.get_rerun_element_names(provenance)
    except InputError:
        refusal = "This job cannot run again, because one of its predictors is no longer offered."
        return RerunChoices({}, refusal)
    uploads = [info for info in provenance.elements if info.route == "upload"]
    organisms = [
        name for name in model.organisms if all(_accepts_organism(info, name) for info in uploads)
    ]
    choices = {"organism": organisms}
    if {*provenance.organisms} <= {*model.organisms}:
        modes = model.get_domain(provenance.organisms[0]).entry.modes
        is_too_large = record_count > job_service.settings.max_accurate_records
        choices["mode"] = [name for name in modes if not (is_too_large and name == ACCURATE_MODE)]
        choices["method"] = list(modes[provenance.mode].methods if provenance.mode in modes else ())
        # A model has no opinions of its integrators' external inputs on random sequences.
        input_names = {name for mode in modes.values() for name in mode.outside}
        if input_names.isdisjoint(provenance.fitted_outside):
            choices["null"] = list(get_args(Null))
        else:
            choices["null"] = []
    return RerunChoices(
        {
            option_name: [value for value in values if value != getattr(provenance, option_name)]
            for option_name, values in choices.items()
        }
    )


def select_supported_options(model: Model, organism: str, options: Options) -> Options:
    """Reset the mode and the method to their defaults unless `organism` supports them."""
    modes = model.get_domain(organism).entry.modes
    mode = options.mode if options.mode in modes else None
    methods = modes[mode or next(iter(modes))].methods
    method = options.method if options.method in methods else None
    return Options(options.organism, mode, method, options.null)


def _accepts_organism(upload: ElementInfo, organism: str) -> bool:
    """Return False if the file may state another group. A renamed upload's tool is unknown."""
    is_group_independent = upload.name in TOOLS and upload.name not in GROUP_SPECIFIC_TOOLS
    return is_group_independent and organism in upload.organisms
