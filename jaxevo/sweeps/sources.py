"""The user's own code that a sweep depends on."""

from collections.abc import Iterable
from pathlib import Path

from jaxevo.config import Config
from jaxevo.config.code import trusted_code
from jaxevo.config.tables import load_code, to_table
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
    return list(found.values())


def files_of(code: Iterable[Reference]) -> dict[Path, bytes]:
    """Return the contents of that code's files, and of those that they import from beside them."""
    files = sorted({reference.file for reference in code if reference.file})
    return {path: source for file in files for path, source in sources_of(file).items()}
