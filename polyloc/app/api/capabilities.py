"""Routes that list the server's options, limits and elements."""

from pydantic import BaseModel, Field

from polyloc.app.api.router import create_api_router
from polyloc.app.common.dependencies import JobServiceDep
from polyloc.elements.parsers.registry import TOOLS
from polyloc.elements.protocol import ElementInfo
from polyloc.export import FORMATS
from polyloc.model.manifest import DomainEntry
from polyloc.version import __version__

router = create_api_router("Server")


class ServerLimits(BaseModel, title="ServerLimits"):
    max_upload_bytes: int
    max_unpacked_bytes: int
    max_records: int
    max_accurate_records: int
    max_lines: int
    max_comment_lines: int
    max_extra_results: int
    max_read_seconds: float
    max_length: int
    max_queued_jobs: int
    max_queued_records: int
    retention_days: float | None


class ServerOptions(BaseModel, title="ServerOptions"):
    version: str
    model_id: str
    domains: dict[str, DomainEntry] = Field(description="Organisms, modes and methods.")
    formats: list[str]
    limits: ServerLimits


class OutsideElement(BaseModel, title="OutsideElement"):
    info: ElementInfo
    default: bool = Field(description="Whether it is asked if a submission names no `elements`.")
    max_proteins: int | None


class Elements(BaseModel, title="Elements"):
    built_in: list[ElementInfo]
    outside: list[OutsideElement] = Field(description="Those that `elements` may name.")
    uploads: dict[str, str] = Field(description="What `with_tool` may name, and the file to give.")


@router.get("/options", operation_id="server_options", summary="Server Options")
def get_server_options(job_service: JobServiceDep) -> ServerOptions:
    """The organisms, modes, methods and formats to choose from, and this server's limits."""
    return ServerOptions(
        version=__version__,
        model_id=job_service.model.id,
        domains={name: domain.entry for name, domain in job_service.model.domains.items()},
        formats=list(FORMATS),
        limits=ServerLimits.model_validate(job_service.settings, from_attributes=True),
    )


@router.get("/elements", operation_id="list_elements", summary="List Elements")
def list_elements(job_service: JobServiceDep) -> Elements:
    """Every element. One with `sends_sequences_to` runs only if the submission names it."""
    builtin_infos = (
        domain.get_element_info(element_key)
        for domain in job_service.model.domains.values()
        for mode in domain.entry.modes.values()
        for element_key in (*mode.elements, *mode.on_demand)
    )
    return Elements(
        built_in=list(dict.fromkeys(builtin_infos)),
        outside=[
            OutsideElement.model_validate(element, from_attributes=True)
            for element in job_service.registry.enabled_elements
        ],
        uploads={name: tool.upload_hint for name, tool in TOOLS.items()},
    )
