"""Writing files so that nothing is lost, and the container in which arrays are kept."""

from jaxevo.storage.arrays import (
    FORMAT,
    array_bytes,
    reading_arrays,
    require_known_format,
    strict_json,
    write_arrays,
)
from jaxevo.storage.files import append_csv, locked, make_folder, replacing, updating

__all__ = [
    "FORMAT",
    "append_csv",
    "array_bytes",
    "locked",
    "make_folder",
    "reading_arrays",
    "replacing",
    "require_known_format",
    "strict_json",
    "updating",
    "write_arrays",
]
