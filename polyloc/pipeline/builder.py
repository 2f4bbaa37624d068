"""Validates a request and assembles its pipeline, for every interface.

`elements.external` is imported only where a request needs it, to keep start-up fast.
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Literal

from polyloc.core.files import open_seekable
from polyloc.elements.precomputed import PrecomputedElement
from polyloc.elements.protocol import Element
from polyloc.encoder.cuda import resolve_device
from polyloc.errors import InputError, LimitError, validate_choice
from polyloc.model.loader import Model, load_model
from polyloc.pipeline.organism_detection import OrganismPlan, detect_organisms
from polyloc.pipeline.routing import AnyPipeline, create_pipeline
from polyloc.prediction import Options, Provenance
from polyloc.proteins.protein import Protein
from polyloc.settings import Settings

if TYPE_CHECKING:
    from polyloc.elements.external.registry import ElementRegistry

type UploadPaths = Mapping[str, str | os.PathLike[str] | Sequence[str | os.PathLike[str]]]
"""Maps `TOOL` or `NAME:TOOL` to one result file, or to several that are joined."""
type RequestField = Literal["options", "with_file", "elements"]


class RequestError(InputError):
    """An invalid request. `field` names the part at fault, as the REST API does."""

    def __init__(self, field: RequestField, message: str) -> None:
        super().__init__(field, message)  # Passing both arguments keeps the error picklable.
        self.field, self.message = field, message

    def __str__(self) -> str:
        return self.message


def build_pipeline(
    model: Model,
    options: Options,
    proteins: Iterable[Protein],
    *,
    registry: ElementRegistry | None = None,
    element_names: Sequence[str] | None = None,
    uploads: Iterable[tuple[str, IO[bytes]]] = (),
    max_upload_bytes: int | None = None,
    max_upload_results: int | None = None,
    protein_count: int | None = None,
    threads: int | None = 1,
) -> AnyPipeline:
    """Validate a request and return its pipeline, without running any element.

    `proteins` is iterated several times. `element_names` selects from `registry`; None selects
    its defaults. `uploads` pairs `TOOL` or `NAME:TOOL` with a seekable result file; files with
    the same key are joined.
    `protein_count` is the number of unskipped proteins, if the caller has already counted them.
    `threads` detect the organism; None uses every core.

    Raises `LimitError` if a limit is exceeded, and `RequestError` for any other invalid input.
    """
    files_by_tool: dict[str, list[IO[bytes]]] = {}
    for tool, file in uploads:
        files_by_tool.setdefault(tool.strip().lower(), []).append(file)
    with _attribute_errors("options"):
        # A kingdom that only the sequences suggest must not invalidate another tool's file.
        plan = detect_organisms(
            model, options, proteins, infers_kingdom=not files_by_tool, threads=threads
        )
        for organism in plan.organisms:
            model.get_domain(organism)

    uploaded_elements = []
    with _attribute_errors("with_file"):
        for tool, files in files_by_tool.items():
            from polyloc.elements.external.upload import read_sample_upload

            uploaded_elements.append(
                read_sample_upload(
                    tool, files, proteins, max_upload_bytes, plan.organisms, max_upload_results
                )
            )

    configured_elements: Sequence[Element] = ()
    with _attribute_errors("elements"):
        if registry is not None:
            if element_names is None:
                upload_names = [upload.info.name for upload in uploaded_elements]
                element_names = registry.get_default_names(exclude=upload_names)
            if protein_count is None:
                protein_count = sum(not protein.skipped for protein in proteins)
            configured_elements = registry.select_elements(element_names, protein_count)
        elif element_names:
            validate_choice("element", element_names[0], ())

    with _attribute_errors("options"):
        pipeline = create_pipeline(model, options, plan, configured_elements, uploaded_elements)
    for group_name, group in pipeline.groups.items():
        if len({element.info.route for element in group}) > 1:
            raise RequestError(
                "with_file",
                f"The element name {group_name!r} is reserved for a pass that built-in elements "
                "share. Choose another name.",
            )
    return pipeline


def build_local_pipeline(
    proteins: Sequence[Protein],
    options: Options,
    settings: Settings,
    *,
    model_directory: str | os.PathLike[str] | None = None,
    element_names: Sequence[str] | None = None,
    upload_paths: UploadPaths | None = None,
    device: str = "cpu",
    threads: int | None = 1,
) -> AnyPipeline:
    """Load the model, the element registry and the uploads from disk, and call `build_pipeline`."""
    model = load_model(
        Path(model_directory) if model_directory else None, settings, resolve_device(device)
    )
    registry = None
    if element_names or settings.elements_file:
        from polyloc.elements.external.registry import load_element_registry

        registry = load_element_registry(settings)
    with ExitStack() as stack:
        uploads = [
            (tool, stack.enter_context(open_seekable(Path(path))))
            for tool, paths in (upload_paths or {}).items()
            for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)
        ]
        return build_pipeline(
            model,
            options,
            proteins,
            registry=registry,
            element_names=element_names,
            uploads=uploads,
            threads=threads,
        )


def restore_pipeline(
    model: Model,
    provenance: Provenance,
    options: Options | None = None,
    replacements: Iterable[Element] = (),
) -> AnyPipeline:
    """Rebuild a stored request's pipeline on `model`.

    `options` defaults to the resolved options in `provenance`. An external element is restored as
    its `ElementInfo` alone, which suffices to integrate stored opinions, unless `replacements` has
    an element of the same name. Raises `InputError` if `model` does not support the request.
    """
    if options is None:
        options = Options(provenance.organism, provenance.mode, provenance.method, provenance.null)
    replacement_by_name = {element.info.name: element for element in replacements}
    external_elements = [
        replacement_by_name.get(info.name, PrecomputedElement(info, {}))
        for info in provenance.elements
        if not info.is_builtin
    ]
    protein_counts = {group.organism: group.protein_count for group in provenance.groups}
    plan = OrganismPlan(protein_counts or {provenance.organism: 0}, provenance.inference)
    return create_pipeline(model, options, plan, external_elements)


@contextmanager
def _attribute_errors(field: RequestField) -> Iterator[None]:
    """Convert an `InputError`, other than a `LimitError`, to a `RequestError` for `field`."""
    try:
        yield
    except LimitError:
        raise
    except InputError as error:
        raise RequestError(field, str(error)) from error
