"""The external elements of a deployment, and the selection of a job's elements among them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

from polyloc.elements.external.common.config import (
    EbiServiceConfig,
    ElementConfig,
    HttpServiceConfig,
    LocalConfig,
    PolylocServiceConfig,
    read_element_configs,
)
from polyloc.elements.external.common.element import ExternalElement
from polyloc.elements.external.local.element import LocalCommandElement
from polyloc.elements.external.plugin import PluginElement, find_plugins
from polyloc.elements.protocol import ElementInfo
from polyloc.errors import InputError, LimitError, validate_choice
from polyloc.settings import Settings

if TYPE_CHECKING:
    from polyloc.elements.external.remote.element import RemoteElement


@dataclass(frozen=True)
class RegisteredElement:
    element: ExternalElement
    enabled: bool
    default: bool
    """Whether the element runs when the request names no elements."""
    max_proteins: int | None

    @property
    def info(self) -> ElementInfo:
        return self.element.info


class ElementRegistry:
    """Holds the configured elements and the installed plug-ins. It opens no network connection."""

    def __init__(self, configs: Mapping[str, ElementConfig], config_directory: Path) -> None:
        """Create the configured elements. Raises `InputError` if one cannot be created."""
        self._configured_elements = {
            name: _register_element(name, config, config_directory)
            for name, config in configs.items()
        }
        self.plugin_errors: dict[str, str] = {}
        """The load error of each unconfigured plug-in. Filled when `all_elements` is first read."""

    @cached_property
    def all_elements(self) -> tuple[RegisteredElement, ...]:
        """Enabled and disabled elements. The first access imports the unconfigured plug-ins."""
        elements = dict(self._configured_elements)
        for name in sorted(find_plugins().keys() - elements.keys()):
            try:
                elements[name] = _register_element(name, ElementConfig(), Path())
            except InputError as error:
                self.plugin_errors[name] = str(error)
        return tuple(elements.values())

    @property
    def enabled_elements(self) -> tuple[RegisteredElement, ...]:
        return tuple(registered for registered in self.all_elements if registered.enabled)

    @property
    def remote_elements(self) -> dict[str, RemoteElement]:
        """The enabled elements that submit jobs to a service, by name."""
        return {
            name: cast("RemoteElement", registered.element)
            for name, registered in self._configured_elements.items()
            if registered.enabled and registered.element.service is not None
        }

    def get_default_names(self, exclude: Collection[str] = ()) -> list[str]:
        """Return the default elements' names. `exclude` names those that an upload replaces."""
        return [
            name
            for name, registered in self._configured_elements.items()
            if registered.default and name not in exclude
        ]

    def find_enabled_element(self, name: str) -> ExternalElement | None:
        registered = self._find_element(name)
        return registered.element if registered and registered.enabled else None

    def select_elements(
        self, names: Sequence[str] | None, protein_count: int = 0
    ) -> tuple[ExternalElement, ...]:
        """Return the named elements, or the defaults if `names` is None.

        Raises `InputError` for an unknown or disabled element, and `LimitError` if
        `protein_count` exceeds an element's `max_proteins`.
        """
        requested_names = self.get_default_names() if names is None else dict.fromkeys(names)
        selected = [self._require_enabled_element(name) for name in requested_names]
        for registered in selected:
            if registered.max_proteins is not None and protein_count > registered.max_proteins:
                raise LimitError(
                    f"{registered.info.name} takes at most {registered.max_proteins:,} proteins, "
                    f"and the input has {protein_count:,}. Omit that element, or split the input."
                )
        return tuple(registered.element for registered in selected)

    def _find_element(self, name: str) -> RegisteredElement | None:
        # Looking up a configured element imports no other plug-in.
        return self._configured_elements.get(name) or next(
            (registered for registered in self.all_elements if registered.info.name == name), None
        )

    def _require_enabled_element(self, name: str) -> RegisteredElement:
        registered = self._find_element(name)
        if registered is None:
            if name in self.plugin_errors:
                raise InputError(self.plugin_errors[name])
            enabled_by_name = {element.info.name: element for element in self.enabled_elements}
            return enabled_by_name[validate_choice("outside element", name, enabled_by_name)]
        if not registered.enabled:
            raise InputError(f"The element {name} is disabled in the elements file. Omit it.")
        return registered


def load_element_registry(settings: Settings) -> ElementRegistry:
    if settings.elements_file is None:
        return ElementRegistry({}, Path())
    path = settings.elements_file.expanduser().absolute()
    return ElementRegistry(read_element_configs(path), path.parent)


def _register_element(
    name: str, config: ElementConfig, config_directory: Path
) -> RegisteredElement:
    """Create an element and resolve its `enabled` and `default` settings."""
    element = _create_element(name, config, config_directory)
    is_offline = element.info.sends_sequences_to is None
    if config.default and not is_offline:
        raise InputError(
            f"In the elements file, [{name}] cannot have `default = true`: it sends sequences to "
            f"{element.info.sends_sequences_to}, so each user must choose it."
        )
    enabled = is_offline if config.enabled is None else config.enabled
    default = config.default
    if default is None:
        # A configured command runs by default. Installing a plug-in must not change any result.
        default = is_offline and isinstance(config, LocalConfig)
    return RegisteredElement(element, enabled, enabled and default, config.max_proteins)


def _create_element(name: str, config: ElementConfig, config_directory: Path) -> ExternalElement:
    # The imports are deferred so that httpx loads only if a service is configured.
    match config:
        case LocalConfig():
            return LocalCommandElement(name, config, config_directory)
        case PolylocServiceConfig():
            from polyloc.elements.external.remote.polyloc_service import PolylocService

            return PolylocService(name, config)
        case EbiServiceConfig():
            from polyloc.elements.external.remote.http_service import create_ebi_service

            return create_ebi_service(name, config)
        case HttpServiceConfig():
            from polyloc.elements.external.remote.http_service import HttpService

            return HttpService(name, config)
    if entry_point := find_plugins().get(name):
        return PluginElement(entry_point, config.chunk_size)
    raise InputError(
        f"In the elements file, [{name}] has no path, command or service, and no installed "
        "package provides a plug-in of that name."
    )
