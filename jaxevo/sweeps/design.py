"""From a sweep file to its settings, each of them a checked config."""

import dataclasses
import functools
import itertools
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from games_jax.component import is_component
from jaxevo.config import Config
from jaxevo.config.files import Dropped, config_from, resolved_config, with_kinds_by_name
from jaxevo.config.stored import read_table
from jaxevo.config.tables import Table, flatten, from_table, to_table
from jaxevo.errors import JaxevoError, suggestion
from jaxevo.presets import preset_texts
from jaxevo.sweeps.draws import Distribution, list_of
from jaxevo.sweeps.spec import MOST_TRIALS, Spec
from jaxevo.training.warm_start import starting_champion

SweepSource = str | os.PathLike[str] | Mapping[str, Any]
_FITNESS_KEYS = {"fitness", "game.fitness"}


class Setting(NamedTuple):
    """One point of a sweep: a value for each swept key, and the config that they give."""

    values: Table
    config: Config


@dataclasses.dataclass(frozen=True)
class Design:
    """All that a sweep is to train."""

    spec: Spec
    settings: list[Setting]

    @property
    def keys(self) -> list[str]:
        """The swept keys."""
        return list(self.settings[0].values)

    @functools.cached_property
    def ranks_by_fitness(self) -> bool:
        """Whether all settings share a fitness of the user's own, which then ranks them."""
        functions = {setting.config.fitness for setting in self.settings}
        return len(functions) == 1 and None not in functions and not {*self.keys} & _FITNESS_KEYS

    @property
    def logarithmic_keys(self) -> list[str]:
        """Those that were drawn on a logarithmic scale."""
        entries = (dotted.rpartition(".") for dotted in flatten(self.spec.random or {}))
        return [key for key, _, kind in entries if kind == "log_uniform"]


def read_design(source: SweepSource, *, allows_unused: bool = False) -> Design:
    """Read a sweep file, or the same as a dict. Any fault in any setting raises `JaxevoError`.

    So does a key that has no effect in any setting, unless that is allowed.
    """
    if isinstance(source, Mapping):
        return _design(dict(source), Path(), allows_unused)
    path = Path(source)
    table = read_table(path, "a sweep file")
    try:
        return _design(table, path.parent, allows_unused)
    except JaxevoError as error:
        raise JaxevoError(f"{path}: {error}") from None


def _design(table: Table, folder: Path, allows_unused: bool) -> Design:
    preset, config = table.pop("preset", None), table.pop("config", None)
    spec = _spec(table)
    if (preset is None) == (config is None):
        raise JaxevoError('give either preset = "name" or config = "file.toml".')
    if preset is not None and str(preset) not in preset_texts():
        raise JaxevoError(
            f"preset: {preset!r} is unknown. {suggestion(str(preset), preset_texts())}"
        )
    source = preset or (config if isinstance(config, Config) else folder / str(config))
    base = to_table(resolved_config(source, spec.generations, spec.time_limit, None))
    fixed = flatten(spec.set or {})

    def config_at(values: Table, dropped: Dropped) -> Config:
        try:
            config = config_from(base, fixed | flatten(values), folder, dropped)
            starting_champion(config)
            return config
        except JaxevoError as error:
            where = f"with {described(values)}: " if values else ""
            raise JaxevoError(f"{where}{error}") from None

    grid = {key: list_of(f"grid.{key}", row) for key, row in flatten(spec.grid or {}).items()}
    entries = [(*key.rpartition(".")[::2], row) for key, row in flatten(spec.random or {}).items()]
    spreads = {key: Distribution.read(key, kind, row) for key, kind, row in entries}
    _require_sound_keys([*fixed, *grid, *(key for key, _, _ in entries)], grid, spec)
    trials = math.prod(map(len, grid.values())) * (spec.samples or 1) * len(spec.seed_list)
    if trials > MOST_TRIALS:
        raise JaxevoError(
            f"{trials:,} trials are over the limit of {MOST_TRIALS:,}. Use fewer values or seeds, "
            "or draw `samples` from a [random] table in place of a grid."
        )
    cells = [dict(zip(grid, cell, strict=True)) for cell in itertools.product(*grid.values())]
    draws: list[Table] = [{} for _ in range(spec.samples or 1)]
    if spreads:
        lowest = cells[0] | {key: spread.values[0] for key, spread in spreads.items()}
        typed = flatten(with_kinds_by_name(to_table(config_at(lowest, {})), spreads))
        for key, spread in spreads.items():
            stream, whole = f"{spec.sample_seed} {key}", type(typed.get(key)) is int
            for draw, value in zip(
                draws, spread.draw(stream, len(draws), whole=whole), strict=True
            ):
                draw[key] = value
    # Draws of whole numbers and choices may repeat, and a repeat would only train the same again.
    points = {repr(cell | draw): cell | draw for cell in cells for draw in draws}.values()
    unused: list[Dropped] = [{} for _ in points]
    settings = [Setting(v, config_at(v, keys)) for v, keys in zip(points, unused, strict=True)]
    if not allows_unused:
        _require_some_use(settings, unused)
    stops = {setting.config.stop for setting in settings}
    if spec.halving.rungs > 1 and not all(stop.budgets for stop in stops):
        raise JaxevoError("halving needs a budget to divide: set generations or time_limit.")
    if len({setting.config.score_sign for setting in settings}) > 1:
        raise JaxevoError("some settings minimise and others maximise, so they cannot be ranked.")
    return Design(spec, settings)


def _require_some_use(settings: list[Setting], unused: list[Dropped]) -> None:
    """A key that one setting has no use for may serve the others, unless it is given only there."""
    for setting, dropped in zip(settings, unused, strict=True):
        for key, error in dropped.items():
            is_its_own = key in flatten(setting.values) and key not in setting.values
            if is_its_own or all(key in others for others in unused):
                raise error


def _spec(table: Table) -> Spec:
    own = {field.name for field in dataclasses.fields(Spec)}
    for key in table.keys() - own:
        if key in Config.__dataclass_fields__ and key != "seed":
            raise JaxevoError(f"unknown key {key}. A run's own settings go in the [set] table.")
    seeds = table.get("seeds")
    return from_table(Spec, table | ({"seeds": list(seeds)} if isinstance(seeds, range) else {}))


def _require_sound_keys(keys: list[str], grid: Mapping[str, list[Any]], spec: Spec) -> None:
    for limit, key in (("generations", "stop.generations"), ("time_limit", "stop.seconds")):
        if getattr(spec, limit) and key in keys:
            raise JaxevoError(f"{limit} and {key} are the same limit. Keep one.")
    if "seed" in keys:
        raise JaxevoError("seed: give `seeds` at the top, as a count or a list.")
    for key in keys:
        if keys.count(key) > 1:
            raise JaxevoError(f"{key} is given twice in [set], [grid] and [random]. Keep one.")
    for key, values in grid.items():
        if len({v if type(v) in (int, float) else repr(v) for v in values}) < len(values):
            raise JaxevoError(f"grid.{key}: a value is listed twice.")


def shown(value: Any) -> str:
    """Write a swept value much as TOML does, but with no quotes."""
    if is_component(value):
        fields = dataclasses.fields(value)
        changed = {f.name: vars(value)[f.name] for f in fields if vars(value)[f.name] != f.default}
        return f"{type(value).__name__}({described(changed)})"
    if callable(value):
        return getattr(value, "__name__", type(value).__name__)
    if isinstance(value, Mapping):
        return "{" + described(value) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(shown, value)) + "]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def described(values: Mapping[str, Any]) -> str:
    """Write keys with their values, on one line."""
    return ", ".join(f"{key} = {shown(value)}" for key, value in values.items())
