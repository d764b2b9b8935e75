"""Bringing the settings and state in an earlier version's checkpoint up to today's."""

import re

import numpy as np

from jaxevo.config import Config
from jaxevo.config.code import trusted_code
from jaxevo.config.files import build_config
from jaxevo.config.stored import migrated_settings
from jaxevo.config.tables import Table, to_table, with_values

# By algorithm: the old name of a field of its state, and today's.
_EVOLUTION_PATHS = {"path": "p_c", "sigma_path": "p_sigma"}
_ADAM = {"adam": "optimiser.inner.0"}
_RENAMED = {
    "cma_es": _EVOLUTION_PATHS,
    "sep_cma_es": _EVOLUTION_PATHS,
    "open_es": _ADAM,
    "pgpe": _ADAM,
}


def earlier_config(settings: Table, format_number: int, config: Config) -> Config:
    """Return what its settings come to today, with the code of the config that is to go on."""
    table = with_values(migrated_settings(settings, format_number), trusted_code(to_table(config)))
    return build_config(table, chosen=())


def earlier_leaves(arrays: dict[str, np.ndarray], settings: Table) -> dict[str, np.ndarray]:
    """Return the arrays under today's names. What is missing then comes from a first state."""
    renamed = _RENAMED.get(settings["algorithm"]["name"], {})

    def today(name: str) -> str:
        return re.sub(r"(?<=\.search\.)\w+", lambda field: renamed.get(field[0], field[0]), name)

    generations = {
        name.replace("adam.count", "optimiser.generation"): array
        for name, array in arrays.items()
        if name.endswith(".search.adam.count")
    }
    return {today(name): array for name, array in arrays.items()} | generations
