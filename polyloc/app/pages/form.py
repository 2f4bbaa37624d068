"""The job submission form."""

import json
from importlib.resources import files

import httpx
from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile

from polyloc.app.common.dependencies import JobServiceDep
from polyloc.app.common.error_handlers import describe_error, get_status_code
from polyloc.app.common.forms import open_form
from polyloc.app.common.limits import MAX_UPLOAD_COUNT
from polyloc.app.common.submission import create_job, get_client_address, parse_form
from polyloc.app.pages.lookup_quota import LookupQuota
from polyloc.app.pages.mode_advice import build_mode_advice
from polyloc.app.pages.rendering import build_job_url, create_redirect, render_page
from polyloc.app.pages.uniprot import MAX_ACCESSION_COUNT, fetch_fasta, parse_accessions
from polyloc.elements.parsers.registry import TOOLS
from polyloc.errors import InputError, PolylocError
from polyloc.jobs.errors import FieldError
from polyloc.jobs.hashing import hash_strings
from polyloc.jobs.service import JobService
from polyloc.jobs.submission import Submission, hash_submission
from polyloc.model.loader import Model
from polyloc.proteins.translation import list_genetic_codes

router = APIRouter()

# One FASTA file per organism. The eukaryotic proteins are from SCL2205 (MIT licence).
_EXAMPLE_DIRECTORY = files(__package__) / "examples"


@router.get("/")
def show_form(request: Request, job_service: JobServiceDep, example: str = "") -> Response:
    enabled_elements = job_service.registry.enabled_elements
    form_values = [("elements", entry.info.name) for entry in enabled_elements if entry.default]
    if example in _list_examples(job_service.model):
        fasta = (_EXAMPLE_DIRECTORY / f"{example}.fasta").read_text()
        form_values += [("fasta", fasta), ("organism", example)]
    return _render_form(request, job_service, FormData([*form_values]))


@router.post("/")
async def submit_form(request: Request, job_service: JobServiceDep) -> Response:
    # If the body cannot be parsed, the error is shown on an empty form.
    form = FormData()
    try:
        async with open_form(request) as form:
            fasta = form.get("fasta", "")
            if not _get_file_name(form) and isinstance(fasta, str) and not fasta.strip():
                raise FieldError("fasta", "Paste a protein here, choose a file, or try an example.")
            fetched_fasta = await _resolve_accessions(request, job_service, form)
            submission = parse_form(form, fetched_fasta)
            idempotency_key = await run_in_threadpool(_build_idempotency_key, form, submission)
            job_id = await create_job(request, submission, idempotency_key)
            return create_redirect(build_job_url(request, job_id))
    except PolylocError as error:
        field_errors = {_get_error_field(error, form): describe_error(error)}
        return await run_in_threadpool(
            _render_form, request, job_service, form, field_errors, get_status_code(error)
        )


async def _resolve_accessions(
    request: Request, job_service: JobService, form: FormData
) -> str | None:
    """Fetch the sequences if the `fasta` field lists UniProt accessions; otherwise return None."""
    text = form.get("fasta")
    accessions = [] if not isinstance(text, str) or _get_file_name(form) else parse_accessions(text)
    if not accessions:
        return None
    if not job_service.settings.uniprot_lookups:
        raise InputError(
            "These are UniProt accessions, and this server does not look them up. "
            "Download their sequences from UniProt as FASTA, and give that."
        )
    client_address = get_client_address(request)
    await run_in_threadpool(job_service.check_client_quota, client_address, len(accessions))
    lookup_quota: LookupQuota = request.app.state.lookup_quota
    lookup_quota.consume(client_address, len(accessions))
    return await fetch_fasta(job_service.settings.uniprot_url, accessions)


def _build_idempotency_key(form: FormData, submission: Submission) -> str | None:
    """Combine the page's key with the content, because a user may go back and edit the form."""
    page_key = form.get("idempotency_key")
    if not page_key or not isinstance(page_key, str):
        return None
    return hash_strings(page_key, submission.name, hash_submission(submission))


def _get_error_field(error: PolylocError, form: FormData) -> str:
    """Return the name of the form field next to which `error` is displayed."""
    if isinstance(error, FieldError):
        return error.field
    if not isinstance(error, InputError):
        return "submit"
    return "fasta" if form.get("fasta") and not _get_file_name(form) else "file"


def _get_file_name(form: FormData) -> str:
    file = form.get("file")
    return file.filename or "" if isinstance(file, UploadFile) else ""


def _list_examples(model: Model) -> list[str]:
    """Return the organisms of `model` that have an example file."""
    return [name for name in model.organisms if (_EXAMPLE_DIRECTORY / f"{name}.fasta").is_file()]


def _list_methods_by_organism(model: Model) -> dict[str, dict[str, list[str]]]:
    """Return the supported methods by organism, then by mode. The default mode is first."""
    return {
        organism: {
            name: list(mode.methods)
            for name, mode in model.get_domain(organism).entry.modes.items()
        }
        for organism in model.organisms
    }


def _render_form(
    request: Request,
    job_service: JobService,
    form: FormData,
    field_errors: dict[str, str] | None = None,
    status_code: int = 200,
) -> Response:
    """Render the form with the text values of `form`. File inputs cannot be repopulated."""
    model = job_service.model
    modes = [item for domain in model.domains.values() for item in domain.entry.modes.items()]
    uploaded_files = (value for _, value in form.multi_items() if isinstance(value, UploadFile))
    return render_page(
        request,
        "form",
        status_code,
        form_values=FormData([item for item in form.multi_items() if isinstance(item[1], str)]),
        uploaded_file_names=[file.filename for file in uploaded_files if file.filename],
        field_errors=field_errors or {},
        settings=job_service.settings,
        uniprot_host=httpx.URL(job_service.settings.uniprot_url).host,
        max_accession_count=MAX_ACCESSION_COUNT,
        max_upload_count=MAX_UPLOAD_COUNT,
        organisms=model.organisms,
        examples=_list_examples(model),
        mode_names=list(dict.fromkeys(name for name, _ in modes)),
        modes_by_method={
            method: list(dict.fromkeys(name for name, mode in modes if method in mode.methods))
            for _, mode in modes
            for method in mode.methods
        },
        methods_by_organism_json=json.dumps(_list_methods_by_organism(model)),
        external_elements=job_service.registry.enabled_elements,
        tools=TOOLS.values(),
        mode_advice=build_mode_advice(model, job_service.settings.max_accurate_records),
        genetic_codes=list_genetic_codes(),
    )
