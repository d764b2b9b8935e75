"""A network from Flax, Equinox or any other library, as a policy."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from games_jax import Game, SettingError, random
from games_jax.component import Count, check_fields, component, static
from games_jax.game import name_of, observation_shape_of
from jaxevo.genomes.trees import genome_of, is_evolved, tree_of
from jaxevo.policies.actions import NetworkPolicy, Ranges, Temperature, ranges_of


@component
class ModulePolicy:
    """A policy that wraps a network from Flax, Equinox or any other JAX library.

    A run starts from `params`, and evolves their floating-point leaves.

    Args:
        apply: A function `apply(params, observation)` that returns the outputs for one observation,
            which has the game's `observation_shape`. With `memory`, it is
            `apply(params, memory, observation)`, and returns the next memory and the outputs, as
            Flax's recurrent cells do.
        params: The network's parameters as a pytree, such as Flax variables or an Equinox module.
        memory: For a recurrent network, the hidden state with which each episode starts, as a
            pytree.
        temperature: Above 0, actions are sampled at this temperature, as `MLP` describes.
        name: The network's name in a run's files. Networks in the same sweep need different names.

    >>> from games_jax import CartPole
    >>> linear = ModulePolicy(lambda weights, seen: seen @ weights, np.ones((4, 2)))
    >>> linear.build(CartPole()).genes
    8
    """

    apply: ClassVar[Callable[..., Any]]
    params: ClassVar[Any]
    memory: ClassVar[Any] = None
    temperature: ClassVar[float] = 0.0

    def __new__(cls, *arguments: Any, **named: Any) -> Self:
        """Make a class for each network: a run keeps the name of a class, but no function."""
        is_made = cls is not ModulePolicy
        return object.__new__(cls if is_made else _class_for(*arguments, **named))

    def build(self, game: Game) -> "Module":
        shape = observation_shape_of(game)
        module = Module(type(self), shape, game.action_count, ranges_of(game), self.temperature)
        if not module.genes:
            raise SettingError("policy", "its params hold no floats to evolve")
        _require_fit(module, game)
        return module


def _class_for(
    apply: Callable[..., Any],
    params: Any,
    memory: Any = None,
    temperature: float = 0.0,
    name: str = "ModulePolicy",
) -> Any:
    if not callable(apply):
        raise SettingError("apply", "give a function of the params and an observation")
    if not name.isidentifier():
        raise SettingError("name", f"{name!r} is not valid: use letters, digits and underscores")
    members = {"params": params, "memory": memory, "temperature": temperature}
    # Its module is none of ours, so that the checksum of a run's code takes in `apply`.
    members |= {"apply": staticmethod(apply), "__module__": "__main__"}
    return type(name, (ModulePolicy,), members | {"__init__": _take_anything})


def _take_anything(self: object, *arguments: Any, **named: Any) -> None:
    check_fields(self)


@component
class Module(NetworkPolicy):
    """A `ModulePolicy` that knows its game. A genome is the floats of its params, leaf by leaf."""

    network: Any = static()
    shape: tuple[Count, ...] = static()
    action_count: Count = static()
    ranges: Ranges = static()
    temperature: Temperature = static()

    @property
    def observation_size(self) -> int:
        return int(np.prod(self.shape))

    @property
    def genes(self) -> int:
        return sum(np.size(leaf) for leaf in self._leaves)

    @property
    def _leaves(self) -> list[Any]:
        return [leaf for leaf in jax.tree.leaves(self.network.params) if is_evolved(leaf)]

    @property
    def first_genome(self) -> np.ndarray:
        return genome_of(self.network.params)

    def init(self, key: Array) -> Array:
        """Draw each leaf anew, with the mean and the standard deviation that it was given."""
        leaves = [np.asarray(leaf, np.float32) for leaf in self._leaves if np.size(leaf)]
        draws = (
            leaf.mean() + leaf.std() * random.normal(own, (leaf.size,))
            for leaf, own in zip(leaves, random.split(key, len(leaves)), strict=True)
        )
        return jnp.concatenate(list(draws))

    def params_of(self, genome: Any) -> Any:
        """Return the network's own pytree, with a genome's values."""
        return tree_of(genome, self.network.params)

    def decode(self, genome: Array) -> list[Array]:
        leaves = zip(
            *map(jax.tree.leaves, (self.params_of(genome), self.network.params)), strict=True
        )
        return [new for new, old in leaves if is_evolved(old)]

    def blank_hidden(self) -> Any:
        return () if self.network.memory is None else jax.tree.map(jnp.asarray, self.network.memory)

    def forward(self, weights: list[Array], hidden: Any, observation: Array) -> tuple[Array, Any]:
        evolved = iter(weights)
        params = jax.tree.map(
            lambda leaf: next(evolved) if is_evolved(leaf) else leaf, self.network.params
        )
        observation = observation.reshape(self.shape)
        if self.network.memory is None:
            return jnp.ravel(self.network.apply(params, observation)), hidden
        after, outputs = self.network.apply(params, hidden, observation)
        return jnp.ravel(outputs), jax.tree.map(
            lambda new, old: new.astype(old.dtype), after, hidden
        )


def _require_fit(module: Module, game: Game) -> None:
    def outputs() -> Array:
        weights = module.decode(jnp.zeros(module.genes))
        return module.forward(weights, module.blank_hidden(), jnp.zeros(module.observation_size))[0]

    try:
        count = jax.eval_shape(outputs).size
    except Exception as error:  # each library has errors of its own
        form = "observation" if module.network.memory is None else "memory, observation"
        raise SettingError(
            "policy",
            f"apply(params, {form}) fails on one observation of {name_of(game)}, whose shape is "
            f"{module.shape}. Make the params for that shape, with no batch axis. "
            f"{type(error).__name__}: {str(error).partition(chr(10))[0].rstrip('.')}",
        ) from error
    chooses_by_sign = count == 1 and module.action_count == 2 and not module.ranges
    if count != module.action_count and not chooses_by_sign:
        raise SettingError(
            "policy",
            f"the network has {count} outputs, and {name_of(game)} needs {module.action_count}. "
            "Change its last layer",
        )
