"""The container for arrays: safetensors, with checksums and JSON details."""

import contextlib
import json
import math
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import safetensors
import safetensors.numpy

from jaxevo.errors import JaxevoError, shown_path
from jaxevo.storage.files import replacing

FORMAT = 2
# safetensors shuffles its metadata keys, so one key keeps equal files equal byte for byte.
_METADATA_KEY = "jaxevo"
LARGEST_CHAMPION = 2**29


def require_known_format(path: Path, version: Any) -> None:
    """Refuse a file that a later release wrote."""
    if version not in range(1, FORMAT + 1):
        raise JaxevoError(
            f"{shown_path(path)} has format {version!r}, and this jaxevo reads formats up to "
            f"{FORMAT}. Upgrade jaxevo."
        )


def strict_json(value: Any, **options: Any) -> str:
    """Write JSON, which has no NaN or infinity: those become text that `float` reads."""

    def strict(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: strict(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [strict(item) for item in value]
        if isinstance(value, float) and not math.isfinite(value):
            return str(value)
        return value

    return json.dumps(strict(value), allow_nan=False, **options)


def write_arrays(
    path: Path, kind: str, arrays: Mapping[str, Any], details: Mapping[str, Any]
) -> None:
    """Store named arrays, with `details` as JSON."""
    with replacing(path) as file:
        file.write(array_bytes(kind, arrays, details))


def array_bytes(kind: str, arrays: Mapping[str, Any], details: Mapping[str, Any]) -> bytes:
    """Return what `write_arrays` stores."""
    # safetensors would store a transposed array's memory as it lies.
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    header = strict_json({"format": FORMAT, "kind": kind, "checksum": _checksum(arrays), **details})
    checked = f'{header[:-1]}, "header_checksum": {zlib.crc32(header.encode())}}}'
    return safetensors.numpy.save(arrays, {_METADATA_KEY: checked})


@contextlib.contextmanager
def reading_arrays(path: Path, kind: str) -> Iterator[tuple[dict[str, np.ndarray], dict[str, Any]]]:
    """Yield the arrays and details that `write_arrays` stored. Faults in using them name `path`."""
    shown = shown_path(path)
    if not path.is_file():
        raise JaxevoError(f"{shown} does not exist. Give a run folder or a {kind} file.")
    limit = LARGEST_CHAMPION if kind == "champion" else psutil.virtual_memory().total // 2
    if path.stat().st_size > limit:
        raise JaxevoError(
            f"{shown} is over the limit of {limit / 2**30:.2g} GiB for a {kind} file."
        )
    try:
        with safetensors.safe_open(path, "numpy") as file:
            details = json.loads((file.metadata() or {})[_METADATA_KEY])
            arrays = file.get_tensors()
        require_known_format(path, details["format"])
        if details["kind"] != kind:
            raise JaxevoError(f"{shown} is a {details['kind']} file, not a {kind} file.")
        stored = details.pop("header_checksum", None)
        is_header_whole = stored in (None, zlib.crc32(json.dumps(details).encode()))
        if details["checksum"] != _checksum(arrays) or not is_header_whole:
            raise ValueError("its checksum is wrong")
        yield arrays, details
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise JaxevoError(
            f"{shown} is cut off, damaged or not a jaxevo {kind} ({cause}). Restore it from a "
            "copy, or repeat its run by training the run's config.toml."
        ) from None


def _checksum(arrays: Mapping[str, np.ndarray]) -> int:
    checksum = 0
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].reshape(-1).view(np.uint8), checksum)
    return checksum
