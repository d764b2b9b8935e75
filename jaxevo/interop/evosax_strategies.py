"""Making evosax's algorithms, and refusing by name those that could not run."""

import functools
import inspect
from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import SettingError
from games_jax.component import Options
from jaxevo.errors import suggestion
from jaxevo.interop.libraries import imported
from jaxevo.operators.precision import default_float

_GIVEN_ARGUMENTS = ("population_size", "solution")


class Recipe(NamedTuple):
    """An algorithm's name, arguments for its class, and changes to its default parameters."""

    strategy: str
    options: Options | None = None
    params: Options | None = None


def require_known(recipe: Recipe) -> None:
    """Refuse a name or an option that evosax lacks, and a class that needs more options."""
    known, given = imported("evosax.algorithms").algorithms, recipe.options or Options()
    if recipe.strategy not in known:
        advice = suggestion(recipe.strategy, known)[:-1]
        raise SettingError("strategy", f"evosax has none of that name. {advice}")
    arguments = dict(inspect.signature(known[recipe.strategy]).parameters)
    for name in _GIVEN_ARGUMENTS:
        arguments.pop(name, None)
    _require_among(arguments, given, "options", recipe.strategy)
    for name, argument in arguments.items():
        if argument.default is argument.empty and name not in given:
            raise SettingError(
                "strategy",
                f"evosax's {recipe.strategy} needs the argument {name}, which has no default. "
                "Give it under algorithm.options, or choose another",
            )


def _require_among(known: Iterable[str], given: Options, key: str, strategy: str) -> None:
    for name in given:
        if name not in known:
            advice = suggestion(name, list(known))[:-1]
            raise SettingError(f"{key}.{name}", f"evosax's {strategy} has no such. {advice}")


def require_workable(recipe: Recipe, population: int, genes: int) -> None:
    """Refuse a population, or settings, that the strategy cannot take."""
    if fault := _fault(recipe, population, genes):
        if not _fault(Recipe(recipe.strategy), population, genes):
            in_options = _fault(recipe._replace(params=None), population, genes)
            raise SettingError(
                "algorithm.options" if in_options else "algorithm.params",
                f"evosax's {recipe.strategy} cannot take these at a population of {population}: "
                f"{in_options or fault}",
            )
        how = "with these options and params" if recipe.options or recipe.params else "here"
        raise SettingError(
            "population",
            f"evosax's {recipe.strategy} cannot take a population of {population} {how}: {fault}",
        )


def built(recipe: Recipe, population: int, genes: int) -> tuple[Any, Any]:
    """Return evosax's algorithm, and its parameters."""
    return _built(recipe, population, genes, default_float())


def keeps_population(algorithm: Any) -> bool:
    """Tell whether an algorithm's state is a population, and not a distribution."""
    base = imported("evosax.algorithms.population_based.base").PopulationBasedAlgorithm
    return isinstance(algorithm, base)


@functools.lru_cache(maxsize=16)  # evosax compiles again for each new object
def _built(recipe: Recipe, population: int, genes: int, dtype: np.dtype) -> tuple[Any, Any]:
    kind, changes = imported("evosax.algorithms").algorithms[recipe.strategy], recipe.params
    arguments = {name: _argument(name, value) for name, value in (recipe.options or {}).items()}
    with jax.core.eval_context():
        algorithm = kind(population_size=population, solution=jnp.zeros(genes, dtype), **arguments)
        params = algorithm.default_params
    if changes:
        _require_among(vars(params), changes, "algorithm.params", recipe.strategy)
        params = params.replace(**changes)
    return algorithm, params


def _argument(name: str, value: Any) -> Any:
    """Make optax's object from a table with its `name`, and a constant schedule from a number."""
    import optax

    if isinstance(value, dict):
        arguments = {key: _argument(key, inner) for key, inner in value.items() if key != "name"}
        if not callable(make := vars(optax).get(value.get("name", ""))):
            raise SettingError(f"algorithm.options.{name}.name", "give one of optax's functions")
        return make(**arguments)
    return optax.constant_schedule(value) if name.endswith("schedule") else value


@functools.lru_cache(maxsize=16)
def _fault(recipe: Recipe, population: int, genes: int) -> str | None:
    """Try the strategy out, since evosax checks only some of what it needs."""
    if recipe.strategy == "LM_MA_ES" and population > 2 * genes:  # a learning rate would be over 2
        return f"it must be at most twice the number of genes, which is {genes}"
    try:
        count = len(jax.eval_shape(lambda: _second_generation(recipe, population, genes)))
    except SettingError:
        raise
    except AssertionError as error:
        return str(error).rstrip(".")
    except (ArithmeticError, AttributeError, TypeError, ValueError) as error:
        first_line = str(error).partition("\n")[0]
        return f"it fails with {type(error).__name__}: {first_line.rstrip('.')}"
    if count != population:
        return f"it makes {count} genomes. Try an even population"
    if population == 1:
        with jax.core.eval_context():
            if not np.isfinite(jax.jit(lambda: _second_generation(recipe, 1, 2))()).all():
                return "it needs at least two genomes to rank"
    return None


def _second_generation(recipe: Recipe, population: int, genes: int) -> Array:
    algorithm, params = built(recipe, population, genes)
    key, points = jax.random.key(0), jnp.zeros((population, genes))
    if keeps_population(algorithm):
        state = algorithm.init(key, points, jnp.zeros(population), params)
    else:
        state = algorithm.init(key, points[0], params)
    points, state = algorithm.ask(key, state, params)
    if len(points) != population:
        return points
    state, _ = algorithm.tell(key, points, jnp.sum(points**2, axis=1), state, params)
    return algorithm.ask(key, state, params)[0]
