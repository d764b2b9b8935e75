"""Folders that one process holds, files that are replaced whole, and the container for arrays."""

import contextlib
import json
import os
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import filelock
import numpy as np
import psutil
import safetensors
import safetensors.numpy

from jaxevo.errors import JaxevoError

FORMAT = 1
# safetensors shuffles its metadata keys, so one key keeps equal files equal byte for byte.
_METADATA_KEY = "jaxevo"
_LARGEST_CHAMPION = 2**29


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only once it is complete and on disk."""
    draft = path.with_name(f".{path.name}.part")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise JaxevoError(f"cannot write {path}: {error.strerror}.") from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def make_folder(path: Path) -> bool:
    """Make a folder, and tell whether it is new."""
    try:
        path.mkdir(parents=True)
    except OSError as error:
        if not path.is_dir():
            raise JaxevoError(
                f"cannot make the folder {path}: {error.strerror}. Choose another with --out."
            ) from error
        return False
    return True


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other processes out of a folder. The system lifts the lock when a process dies."""
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise JaxevoError(
            f"{folder} is in use by another process. Wait for it to end, or stop it."
        ) from None
    except OSError as error:
        raise JaxevoError(f"cannot write in {folder}: {error.strerror}.") from error
    with lock:
        yield


def require_known_format(path: Path, version: Any) -> None:
    """Refuse a file that a later release wrote."""
    if version != FORMAT:
        raise JaxevoError(
            f"{path} has format {version!r}, and this jaxevo reads format {FORMAT}. Upgrade jaxevo."
        )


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
    header = {"format": FORMAT, "kind": kind, "checksum": _checksum(arrays), **details}
    header["header_checksum"] = _header_checksum(header)
    return safetensors.numpy.save(arrays, {_METADATA_KEY: json.dumps(header)})


@contextlib.contextmanager
def reading_arrays(path: Path, kind: str) -> Iterator[tuple[dict[str, np.ndarray], dict[str, Any]]]:
    """Yield the arrays and details that `write_arrays` stored. Faults in using them name `path`."""
    if not path.is_file():
        raise JaxevoError(f"{path} does not exist. Give a run folder or a {kind} file.")
    limit = _LARGEST_CHAMPION if kind == "champion" else psutil.virtual_memory().total // 2
    if path.stat().st_size > limit:
        raise JaxevoError(f"{path} is over the limit of {limit / 2**30:.2g} GiB for a {kind} file.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            details = json.loads((file.metadata() or {})[_METADATA_KEY])
            arrays = file.get_tensors()
        require_known_format(path, details["format"])
        if details["kind"] != kind:
            raise JaxevoError(f"{path} is a {details['kind']} file, not a {kind} file.")
        stored, actual = details.pop("header_checksum", None), _header_checksum(details)
        if details["checksum"] != _checksum(arrays) or stored not in (None, actual):
            raise ValueError("its checksum is wrong")
        yield arrays, details
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise JaxevoError(
            f"{path} is cut off, damaged or not a jaxevo {kind} ({cause}). Restore it from a "
            "copy, or repeat its run with `jaxevo train` on the run's config.toml."
        ) from None


def _header_checksum(header: Mapping[str, Any]) -> int:
    return zlib.crc32(json.dumps(header).encode())


def _checksum(arrays: Mapping[str, np.ndarray]) -> int:
    checksum = 0
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].data, checksum)
    return checksum
