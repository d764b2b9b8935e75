"""The user's own code that a sweep depends on."""

import os
from collections.abc import Iterable
from pathlib import Path

from jaxevo.config import Config
from jaxevo.config.code import trusted_code
from jaxevo.config.tables import load_code, to_table
from jaxevo.errors import JaxevoError
from jaxevo.user_code import Reference
from jaxevo.user_code.sources import sources_of


def code_of(configs: Iterable[Config]) -> list[Reference]:
    """Return each piece of code that the configs name, once it is known to load."""
    found: dict[tuple[str, int], Reference] = {}
    for config in configs:
        for key, reference in trusted_code(to_table(config)).items():
            if (reference, id(reference.given)) not in found:
                load_code(reference, key)
                found[reference, id(reference.given)] = reference
    _require_distinct_module_names(found.values())
    return list(found.values())


def _require_distinct_module_names(code: Iterable[Reference]) -> None:
    modules: dict[str, Path] = {}
    for file in {reference.file for reference in code if reference.file}:
        for module in sources_of(file).keys() - {file}:
            other = modules.setdefault(os.path.relpath(module, file.parent), module)
            if other.read_bytes() != module.read_bytes():
                first, second = sorted([other, module])
                raise JaxevoError(
                    f"{first} and {second} differ, and Python would import one for both. "
                    "Rename one."
                )


def files_of(code: Iterable[Reference]) -> dict[Path, bytes]:
    """Return the contents of that code's files, and of those that they import from beside them."""
    files = sorted({reference.file for reference in code if reference.file})
    return {path: source for file in files for path, source in sources_of(file).items()}
