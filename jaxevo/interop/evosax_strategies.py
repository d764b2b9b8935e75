"""Making evosax's algorithms, and refusing by name those that could not run."""

import functools
import inspect
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import SettingError
from jaxevo.errors import suggestion
from jaxevo.interop.libraries import imported
from jaxevo.operators.precision import default_float

_GIVEN_ARGUMENTS = ("population_size", "solution")


def require_known(strategy: str) -> None:
    """Refuse a name that evosax lacks, or whose class needs more arguments than we give."""
    known = imported("evosax.algorithms").algorithms
    if strategy not in known:
        advice = suggestion(strategy, known)[:-1]
        raise SettingError("strategy", f"evosax has none of that name. {advice}")
    for name, parameter in inspect.signature(known[strategy]).parameters.items():
        if parameter.default is parameter.empty and name not in _GIVEN_ARGUMENTS:
            raise SettingError(
                "strategy",
                f"evosax's {strategy} needs the argument {name}, which has no default and is no "
                "setting here. Choose another",
            )


def require_workable(strategy: str, population: int, genes: int) -> None:
    """Refuse a population that the strategy cannot take."""
    if fault := _fault(strategy, population, genes):
        raise SettingError(
            "population",
            f"evosax's {strategy} cannot take a population of {population} here: {fault}",
        )


def built(strategy: str, population: int, genes: int) -> tuple[Any, Any]:
    """Return evosax's algorithm, and its default parameters."""
    return _built(strategy, population, genes, default_float())


def keeps_population(algorithm: Any) -> bool:
    """Tell whether an algorithm's state is a population, and not a distribution."""
    base = imported("evosax.algorithms.population_based.base").PopulationBasedAlgorithm
    return isinstance(algorithm, base)


@functools.lru_cache(maxsize=16)  # evosax compiles again for each new object
def _built(strategy: str, population: int, genes: int, dtype: np.dtype) -> tuple[Any, Any]:
    kind = imported("evosax.algorithms").algorithms[strategy]
    with jax.core.eval_context():
        algorithm = kind(population_size=population, solution=jnp.zeros(genes, dtype))
        return algorithm, algorithm.default_params


@functools.lru_cache(maxsize=16)
def _fault(strategy: str, population: int, genes: int) -> str | None:
    """Try the strategy out, since evosax checks only some of what it needs."""
    if strategy == "LM_MA_ES" and population > 2 * genes:  # a learning rate would be over 2
        return f"it must be at most twice the number of genes, which is {genes}"
    try:
        count = len(jax.eval_shape(lambda: _second_generation(strategy, population, genes)))
    except AssertionError as error:
        return str(error).rstrip(".")
    except (ArithmeticError, TypeError, ValueError) as error:
        return f"it fails with {type(error).__name__}: {error}"
    if count != population:
        return f"it makes {count} genomes. Try an even population"
    if population == 1:
        with jax.core.eval_context():
            if not np.isfinite(jax.jit(lambda: _second_generation(strategy, 1, 2))()).all():
                return "it needs at least two genomes to rank"
    return None


def _second_generation(strategy: str, population: int, genes: int) -> Array:
    algorithm, params = built(strategy, population, genes)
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
