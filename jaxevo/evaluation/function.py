"""A user's fitness function, as a problem."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from games_jax import random
from games_jax.component import Count, component, part, static
from jaxevo.algorithms import Space
from jaxevo.errors import JaxevoError
from jaxevo.evaluation.layout import Layout
from jaxevo.evaluation.means import mean
from jaxevo.evaluation.problem import Scores, Verdict
from jaxevo.genomes.trees import tree_of
from jaxevo.user_code import place_of, pointing_at_user_code

_GENOMES_AT_ONCE = 1024


class Fitness:
    """Calls `function(key, genome)` for rows of keys and genomes: under `vmap`, or one by one.

    The function returns a number, or a number and a dict of traits.
    """

    def __init__(
        self, function: Callable[..., Any], space: Space, like: Any, *, traced: bool
    ) -> None:
        self.function, self.like = function, like
        self.failure: Exception | None = None
        try:
            inspect.signature(function).bind(None, None)
        except TypeError:
            raise JaxevoError(
                f"{place_of(function)}: a fitness function takes a key and a genome."
            ) from None
        genome, key = space.init(jax.random.key(0)), jax.random.key(0)
        with pointing_at_user_code():
            try:
                self._shapes = jax.eval_shape(self._call, key, genome) if traced else None
            except (
                jax.errors.JAXTypeError,
                jax.errors.JAXIndexError,
                TypeError,
                AttributeError,
            ) as error:
                self._shapes, why = None, f"{type(error).__name__}"
            self.is_traced = self._shapes is not None
            self._shapes = self._shapes or self._call(np.zeros(2, np.uint32), np.array(genome))
        if traced and not self.is_traced:
            warnings.warn(
                f"{place_of(function)}: JAX cannot trace this function ({why}), so Python calls it "
                "for one genome at a time, which is far slower.",
                stacklevel=2,
            )

    def _call(self, key: Any, genome: Any) -> tuple[Any, dict[str, Any]]:
        result = self.function(key, genome if self.like is None else tree_of(genome, self.like))
        has_traits = isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)
        value, traits = result if has_traits else (result, {})
        for number in (value, *traits.values()):
            if number is None or isinstance(number, str | dict | tuple) or np.shape(number) != ():
                found = f"shape {np.shape(number)}" if hasattr(number, "shape") else repr(number)
                raise JaxevoError(
                    f"{place_of(self.function)}: the fitness function must return one number, or a "
                    f"number and a dict of numbers, and it returned {found}."
                )
        return value, traits

    def __call__(self, keys: Array, genomes: Array) -> tuple[Array, dict[str, Array]]:
        if self.is_traced:
            results = lax.map(
                lambda job: self._call(*job), (keys, genomes), batch_size=_GENOMES_AT_ONCE
            )
            return jax.tree.map(lambda column: jnp.asarray(column, np.float32), results)
        shapes = jax.tree.map(lambda _: jax.ShapeDtypeStruct(keys.shape, np.float32), self._shapes)
        return jax.pure_callback(self._one_by_one, shapes, jax.random.key_data(keys), genomes)

    def _one_by_one(self, keys: Array, genomes: Array) -> Any:
        if self.failure is None:
            try:
                with pointing_at_user_code():
                    results = [
                        self._call(*job)
                        for job in zip(np.array(keys), np.array(genomes), strict=True)
                    ]
                return jax.tree.map(lambda *values: np.array(values, np.float32), *results)
            except Exception as error:  # XLA would bury it; the driver asks after each call
                self.failure = error
        return jax.tree.map(lambda _: np.full(len(keys), np.nan, np.float32), self._shapes)


@component
class FunctionProblem:
    """A genome's score is the mean of the function over some keys. `sign` is -1 to minimise it."""

    fitness: Any = static()
    space: Space = part()
    layout: Layout = static()
    sign: int = static(default=1)
    episodes: Count = static(default=1)
    shared_episodes: bool = static(default=True)
    validation_episodes: Count = static(default=1)

    def score(self, key: Array, genomes: Array, count: Array | None = None) -> Scores:
        shape = len(genomes), self.episodes
        keys = jnp.broadcast_to(random.split(key, *shape[self.shared_episodes :]), shape)
        results = self.fitness(keys.ravel(), jnp.repeat(genomes, self.episodes, axis=0))
        value, traits = jax.tree.map(lambda column: mean(column.reshape(shape)), results)
        steps = self.episodes * (
            jnp.arange(len(genomes)) < (len(genomes) if count is None else count)
        )
        return Scores(
            self.sign * value,
            self.sign * value,
            steps,
            keys[:, 0],
            traits={"score": value} | traits,
        )

    def validate(self, key: Array, genome: Array) -> Verdict:
        keys = random.split(key, self.validation_episodes)
        values, _ = self.fitness(keys, lax.broadcast(genome, keys.shape))
        return Verdict(self.sign * mean(values), jnp.float32(0))
