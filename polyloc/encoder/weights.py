"""Download and verification of the encoder's weights, and the cache of its ONNX graph."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

from polyloc.core.files import hash_file, open_atomic
from polyloc.errors import ModelError
from polyloc.settings import Settings

logger = logging.getLogger(__name__)

WEIGHTS_FILE_NAME = "model.safetensors"
# Increment when the output of `build_graph` changes, to invalidate cached graphs.
GRAPH_VERSION = 2


@dataclass(frozen=True)
class EncoderSource:
    """A weights file on the Hugging Face hub. The field names are stored in the model manifest."""

    repository: str
    revision: str
    sha256: str


ESM2_8M = EncoderSource(
    "facebook/esm2_t6_8M_UR50D",
    "c731040fcd8d73dceaa04b0a8e6329b345b0f5df",
    "24c5fa474c48f3b754b86efe752d5f189d2bcd88190fa2270fc92b2ef3034189",
)
ESM2_650M = EncoderSource(
    "facebook/esm2_t33_650M_UR50D",
    "08e4846e537177426273712802403f7ba8261b6c",
    "a08adabb949fa67ad3c14b509d04fd60368b35007b0095e3358f81200c4f4db0",
)
_LARGE_DOWNLOAD_SIZES = {ESM2_650M: "2.6 GB"}


def prepare_graph(
    source: EncoderSource, settings: Settings, layer_count: int | None = None
) -> Path:
    """Return the path of the int8 graph under `settings.home`, building it if it is missing."""
    filename = f"{source.sha256[:16]}-{layer_count or 'all'}-{GRAPH_VERSION}.onnx"
    graph_path = settings.home / "encoders" / filename
    if not graph_path.exists():
        from safetensors.numpy import load_file

        from polyloc.encoder.graph import build_graph

        weights = load_file(find_weights(source, settings.encoder_dir))
        if source in _LARGE_DOWNLOAD_SIZES:
            logger.warning("Building the int8 graph of %s, once.", source.repository)
        graph = build_graph(weights, layer_count=layer_count)
        graph_path.parent.mkdir(parents=True, exist_ok=True)
        with open_atomic(graph_path) as graph_file:
            graph_file.write(graph)
    return graph_path


def find_weights(source: EncoderSource, encoder_directory: Path | None) -> Path:
    """Return the verified weights file in `encoder_directory`, or download it if that is None.

    A subdirectory named like the repository takes precedence, so that several encoders can coexist.
    """
    if encoder_directory is None:
        weights_path = _download_weights(source)
    else:
        weights_path = encoder_directory / source.repository / WEIGHTS_FILE_NAME
        if not weights_path.is_file():
            weights_path = encoder_directory / WEIGHTS_FILE_NAME
        if not weights_path.is_file():
            raise ModelError(
                f"The encoder directory {encoder_directory} does not contain "
                f"{WEIGHTS_FILE_NAME}. {_format_download_instructions(source)}"
            )
    if (checksum := hash_file(weights_path)) != source.sha256:
        raise ModelError(
            f"{weights_path} is not the encoder that this model was trained with: its SHA-256 is "
            f"{checksum}, expected {source.sha256}. {_format_download_instructions(source)}"
        )
    return weights_path


def _download_weights(source: EncoderSource) -> Path:
    # The hub client reads this on import. Without it, requests describe the user's environment.
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    size = _LARGE_DOWNLOAD_SIZES.get(source)
    if size and not try_to_load_from_cache(
        source.repository, WEIGHTS_FILE_NAME, revision=source.revision
    ):
        logger.warning("Downloading the encoder %s (%s), once.", source.repository, size)
    try:
        # The repository is public, and a user's expired token would cause HTTP 401.
        weights_path = hf_hub_download(
            source.repository, WEIGHTS_FILE_NAME, revision=source.revision, token=False
        )
    except Exception as error:
        raise ModelError(
            f"The encoder {source.repository} could not be downloaded ({type(error).__name__}). "
            f"{_format_download_instructions(source)}"
        ) from error
    return Path(weights_path)


def _format_download_instructions(source: EncoderSource) -> str:
    return (
        f"Download https://huggingface.co/{source.repository}/resolve/{source.revision}/"
        f"{WEIGHTS_FILE_NAME} on a machine with internet access, copy it to a directory on this "
        "machine, and set POLYLOC_ENCODER_DIR to that directory."
    )
