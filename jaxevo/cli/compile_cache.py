"""The folder in which the command keeps compiled programs from one use to the next."""

import contextlib
import os
import re
import stat
import warnings
from pathlib import Path
from typing import Any

import platformdirs

_CACHE_BYTES = 2**29
_FOLDER_VARIABLE = "JAX_COMPILATION_CACHE_DIR"
_UNREADABLE_ENTRY = re.compile(r"Error reading persistent compilation cache entry for '(\w+)'")


def keep_compiled_programs() -> None:
    """Set the cache up. JAX reads these when it is imported, which `jaxevo --help` never does."""
    folder = platformdirs.user_cache_path("jaxevo")
    if _FOLDER_VARIABLE not in os.environ and _make_private(folder):
        os.environ[_FOLDER_VARIABLE] = str(folder)
        os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(_CACHE_BYTES))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.05")
    show = warnings.showwarning

    def heal_or_show(message: Any, *rest: Any, **options: Any) -> None:
        if entry := _UNREADABLE_ENTRY.match(str(message)):
            _remove_entries(Path(os.environ[_FOLDER_VARIABLE]), entry[1])
        else:
            show(message, *rest, **options)

    warnings.showwarning = heal_or_show


def _make_private(folder: Path) -> bool:
    """Whoever can write to the folder can run code as its user. Tell whether it can be used."""
    try:
        folder.mkdir(stat.S_IRWXU, parents=True, exist_ok=True)
        if os.name == "posix":
            if folder.stat().st_uid != os.getuid():
                return False
            was_open = folder.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH)
            folder.chmod(stat.S_IRWXU)
            if was_open:
                _remove_entries(folder, "*")
    except OSError:
        return False
    return os.access(folder, os.W_OK)


def _remove_entries(folder: Path, program: str) -> None:
    """JAX then compiles the program, and stores it anew."""
    for ending in ("cache", "atime"):
        for entry in folder.glob(f"{program}-*-{ending}"):
            with contextlib.suppress(OSError):
                entry.unlink()
