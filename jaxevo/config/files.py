"""Configs from presets and TOML files, and changes to them."""

import dataclasses
import os
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from games_jax.component import UnusedSettingError
from games_jax.game import name_of
from jaxevo.algorithms.algorithm import HasOwnPolicy
from jaxevo.config.auto import AUTO, with_algorithm_chosen, with_coming_changes
from jaxevo.config.code import trusted
from jaxevo.config.config import Config, Stop
from jaxevo.config.stored import CONFIG_FILE, StoredConfig, read_table, start_policy
from jaxevo.config.tables import (
    Table,
    UntrustedCodeError,
    dotted_keys,
    find_class,
    flatten,
    from_table,
    load_code,
    overridden,
    to_table,
    with_values,
)
from jaxevo.errors import JaxevoError, how_to_resume, suggestion
from jaxevo.genomes.trees import genome_of
from jaxevo.operators.by_kind import CrossoverByKind, MutationByKind
from jaxevo.presets import preset_texts
from jaxevo.user_code import is_reference

Source = str | os.PathLike[str] | Config
Dropped = dict[str, JaxevoError]  # by key, the error that would have refused a setting
# A function often has no chance in it, and its best value should not wait ten generations.
_PROBLEM_VALIDATION = {"episodes": 8, "every": 1}


def load_config(source: Source, overrides: Mapping[str, Any] | None = None) -> Config:
    """Return a checked config. This runs any Python files that it names.

    Args:
        source: A preset's name, the path of a TOML file, or a `Config`.
        overrides: Settings to change, under dotted keys or in nested dicts. A part may be given as
            an object. Settings of `source` that these leave with no effect are dropped.

    Raises:
        JaxevoError: A setting or the file is at fault.

    >>> load_config("snake", {"game.size": 12}).game.size
    12
    """
    config = _config_of(source, overrides or {}, {})
    # Going through the full table lets a new `name` be compared with a default one too.
    return config_from(to_table(config), overrides or {})


def resolved_config(
    source: Source,
    generations: int | None,
    seconds: float | None,
    changes: Mapping[str, Any] | None,
) -> Config:
    """Load a config. The limits replace its stopping rule, and rules among `changes` join them."""
    limits = given(generations=generations, seconds=seconds)
    config = load_config(_config_of(source, changes or {}, limits))
    if limits:
        config = dataclasses.replace(config, stop=from_table(Stop, limits, "stop."))
    return load_config(load_config(config, changes), {"stop": limits})


def _config_of(source: Source, coming: Mapping[str, Any], limits: Table) -> Config:
    """The changes and limits are not applied here, but "auto" must know of them to choose."""
    if isinstance(source, Config):
        return source
    if isinstance(source, str) and source in preset_texts():
        return from_table(Config, tomllib.loads(preset_texts()[source]))
    return _read_file(Path(source), coming, limits)


def given(**settings: Any) -> Table:
    """Return the arguments that are not None."""
    return {key: value for key, value in settings.items() if value is not None}


def config_from(
    base: Table, changes: Mapping[str, Any], folder: Path = Path(), dropped: Dropped | None = None
) -> Config:
    """Build a config from a table and changes to it, whose paths are relative to `folder`.

    A change that has no effect is refused, or else noted in `dropped` if that is given.
    """
    changes = trusted(changes, folder)
    if isinstance(changes.get("start_from"), str | os.PathLike):
        changes["start_from"] = (folder / changes["start_from"]).absolute()
    base = with_kinds_by_name(base, changes)
    table = _with_own_policy(_with_fitness_in_place(base, changes), base, changes)
    if is_reference(table.get("fitness")):
        table |= trusted({"fitness": table["fitness"]})
    if isinstance(changes.get("start_from"), Path) and "problem" not in table:
        # A champion to start from brings its own policy, which the changes then adjust.
        policy = start_policy(changes["start_from"], table.get("policy"))
        own = {key: value for key, value in changes.items() if key.startswith("policy")}
        table |= overridden({"policy": policy}, own)
    if isinstance(table.get("problem"), dict):
        table = _with_genes_counted(table)
    if flatten(table).get("algorithm.name") == AUTO:
        table = with_algorithm_chosen(table)
    if isinstance(table.get("problem"), dict) and isinstance(table.get("validation", {}), dict):
        table = table | {"validation": _PROBLEM_VALIDATION | table.get("validation", {})}
    config = build_config(table, changes.keys(), folder, dropped)
    _require_named_operators(config, changes)
    return config


def _require_named_operators(config: Config, changes: Table) -> None:
    """An algorithm's default operators give way to those for a genome's kinds, even if named."""
    for key in ("crossover", "mutation"):
        named = changes.get(f"algorithm.{key}.name", MutationByKind.name)
        operator = vars(config.algorithm).get(key)
        if type(operator) in (CrossoverByKind, MutationByKind) and named != MutationByKind.name:
            raise JaxevoError(
                f"algorithm.{key}.name: with its default settings, {named} gives way to "
                "by_kind for these kinds of gene. Change one of its settings to keep it."
            )


def build_config(
    table: Table, chosen: Collection[str], folder: Path = Path(), dropped: Dropped | None = None
) -> Config:
    """Build a config, without the settings that have no effect and are not among those `chosen`."""
    while True:
        try:
            return from_table(Config, table, folder=folder)
        except JaxevoError as error:
            if not isinstance(unused := error.__cause__, UnusedSettingError):
                raise
            rest, key = with_values(table, {unused.key: None}), f"{unused.key}."
            is_chosen = any(key.startswith(f"{one}.") or one.startswith(key) for one in chosen)
            if rest == table or (is_chosen and dropped is None):
                raise
            if is_chosen and dropped is not None:
                dropped[unused.key] = error
            table = rest


def with_kinds_by_name(base: Table, changes: Collection[str]) -> Table:
    """Put a genome's list of kinds under their names, for a key as `problem.genome.teeth.high`."""
    kinds = flatten(base).get("problem.genome")
    if not (isinstance(kinds, list) and any(key.startswith("problem.genome.") for key in changes)):
        return base
    named = {kind.get("name", ""): kind for kind in kinds}
    return with_values(base, {"problem.genome": named.get("", named)})


def _with_fitness_in_place(base: Table, changes: Table) -> Table:
    """`game.fitness` is the game's setting if it is a name, and the run's if it is a function."""
    if not is_reference(changes.get("game.fitness")):
        table = overridden(base, changes)
        if "game.fitness" in changes and "fitness" not in changes:
            table.pop("fitness", None)
        return table
    changes["fitness"] = changes.pop("game.fitness")
    return overridden(base, changes)


def _with_own_policy(table: Table, base: Table, changes: Table) -> Table:
    """An algorithm's own policy comes and goes with it, and keeps the settings that both have."""
    old, new, before = _own_policy_in(base), _own_policy_in(table), base.get("policy", {})
    is_named = changes.keys() & {"policy", "policy.name"}
    if is_named or new == old or (new is None and before.get("name") != old):
        return table
    name = new or name_of(Config.policy)
    shared = before.keys() & set(dotted_keys(find_class("policy", name, "policy.name")))
    own = {key: value for key, value in changes.items() if key.startswith("policy.")}
    policy = {key: before[key] for key in shared} | {"name": name}
    rest = {key: value for key, value in table.items() if key != "policy"}
    return rest | overridden({"policy": policy}, own) if own or shared else rest


def _own_policy_in(table: Table) -> str | None:
    if (name := flatten(table).get("algorithm.name")) in (None, AUTO):
        return None
    algorithm = find_class("algorithm", name, "algorithm.name")
    return algorithm.own_policy if isinstance(algorithm, HasOwnPolicy) else None


def _with_genes_counted(table: Table) -> Table:
    problem = table["problem"]
    if is_reference(problem.get("like")) and "genes" not in problem:
        genes = len(genome_of(load_code(problem["like"], "problem.like")))
        table = with_values(table, {"problem.genes": genes or None})
    return table


def _read_file(path: Path, coming: Mapping[str, Any], limits: Table) -> Config:
    if (path / CONFIG_FILE).is_file():
        raise JaxevoError(
            f"{path} is a run folder. Go on with it by `{how_to_resume(path)}`, or repeat it by "
            f"training {path / CONFIG_FILE}."
        )
    if not path.suffix and not path.is_file():
        raise JaxevoError(_unknown_preset(str(path)))
    table = read_table(path)
    try:
        if "format" in table:
            stored = StoredConfig.of(table, path.parent)
            chosen = flatten(stored.settings) if stored.format > 1 else ()
            return build_config(stored.with_code(), chosen, path.parent)
        table.pop("code", None)
        if flatten(table).get("algorithm.name") == AUTO:
            table = with_coming_changes(table, coming, limits)
        return config_from(_preset_beneath(table), table, path.parent)
    except UntrustedCodeError as error:
        raise JaxevoError(
            f"{path}: {error.key} was an object in a Python program. Train it from there."
        ) from None
    except JaxevoError as error:
        raise JaxevoError(f"{path}: {error}") from None


def _preset_beneath(table: Table) -> Table:
    if "preset" not in table:
        return {key: {} for key, value in table.items() if value == {}}
    preset = str(table.pop("preset"))
    if preset not in preset_texts():
        raise JaxevoError(_unknown_preset(preset))
    base = to_table(load_config(preset))
    if any(key.partition(".")[0] == "stop" for key in table):
        del base["stop"]
    return base


def _unknown_preset(name: str) -> str:
    return f"{name!r} is not a preset or a TOML file. {suggestion(name, preset_texts())}"
