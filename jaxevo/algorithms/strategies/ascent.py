"""Following an estimated gradient: the units, the optimiser, weight decay and schedules."""

import dataclasses
import inspect
from typing import Annotated, Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from msgspec import Meta

from games_jax.component import (
    NonNegative,
    Options,
    SettingError,
    UnusedSettingError,
    component,
    options,
    static,
)
from jaxevo.errors import suggestion

Decay = Annotated[float, Meta(gt=0, le=1)]

_SMALLEST_SHARE = 0.01
# The gradient's scale means nothing here, so optax's epsilon could swamp it.
_OUR_ADAM = {"b2": 0.99, "eps": 1e-20}


class StepSizes(NamedTuple):
    """The samples' standard deviation, and the optimiser's step size."""

    sigma: Any
    learning_rate: Any


class OptimiserState(NamedTuple):
    """The generations so far, and optax's state."""

    generation: Array
    inner: Any


@component
class Ascent:
    """The optimiser and step-size settings of `OpenES`, `PGPE`, `ARS` and `LowRankES`.

    These strategies follow an estimated gradient, and take the settings as keyword arguments.

    Attributes:
        absolute: Whether `sigma`, `learning_rate` and their limits are in the genes' own units, or
            in half ranges if the genes have bounds. The gradient then has the same scale as in the
            method's paper. Otherwise they are relative to the standard deviation of randomly
            initialised genomes.
        optimiser: The name of an optax optimiser, such as "adam", "sgd", "adamw" or "lion".
        optimiser_options: The optimiser's other arguments, such as `{"momentum": 0.9}`.
        weight_decay: The multiple of the mean genome that is subtracted from the gradient before
            the optimiser's update.
        sigma_decay: A factor that multiplies `sigma` in each generation, in place of
            `halves_every`. With 1, `sigma` does not decay.
        sigma_limit: The lowest value to which `sigma` decays.
        learning_rate_decay: A factor that multiplies the learning rate in each generation, in place
            of `halves_every`. With 1, the learning rate is constant.
        learning_rate_limit: The lowest value to which the learning rate decays.
    """

    needs_one_scale: ClassVar[bool] = True

    _: dataclasses.KW_ONLY
    absolute: bool = static(default=False)
    optimiser: str = static(default="adam")
    optimiser_options: Options | None = options()
    weight_decay: NonNegative = 0.0
    sigma_decay: Decay | None = None
    sigma_limit: NonNegative | None = None
    learning_rate_decay: Decay | None = None
    learning_rate_limit: NonNegative | None = None

    def check_ascent(self, sigma: float, learning_rate: float) -> None:
        """Refuse a limit above its first value, and an optimiser that cannot run."""
        for key, first, limit in (
            ("sigma", sigma, self.sigma_limit),
            ("learning_rate", learning_rate, self.learning_rate_limit),
        ):
            if isinstance(limit, float) and isinstance(first, float) and limit > first:
                raise SettingError(f"{key}_limit", f"it must be at most {key}, which is {first}")
        if self.optimiser != type(self).optimiser or self.optimiser_options:
            self._check_optimiser()

    def check_halving(self, is_set: bool) -> None:
        """Refuse `halves_every` where both step sizes have decays of their own."""
        if is_set and self.sigma_decay is not None and self.learning_rate_decay is not None:
            raise UnusedSettingError(
                "halves_every", "sigma_decay and learning_rate_decay take its place"
            )

    def _check_optimiser(self) -> None:
        import optax

        known = [
            name
            for name, member in vars(optax).items()
            if inspect.isfunction(member)
            and next(iter(inspect.signature(member).parameters), None) == "learning_rate"
        ]
        if self.optimiser not in known:
            advice = suggestion(self.optimiser, known)[:-1]
            raise SettingError("optimiser", f"optax has none of that name. {advice}")
        mean = jax.ShapeDtypeStruct((2,), np.float32)
        try:
            jax.eval_shape(lambda x: self.ascended(x, x, 1.0, self.first_optimiser(x)), mean)
        except (TypeError, ValueError) as error:
            key = "optimiser_options" if self.optimiser_options else "optimiser"
            raise SettingError(key, f"optax's {self.optimiser} cannot run so: {error}") from None

    def _transformation(self) -> Any:
        import optax  # here, so that other runs do not wait for it to load

        ours = _OUR_ADAM if self.optimiser == "adam" else {}
        return vars(optax)[self.optimiser](1.0, **ours | (self.optimiser_options or {}))

    def first_optimiser(self, mean: Array) -> OptimiserState:
        """Return the optimiser's state before the first generation."""
        return OptimiserState(jnp.int32(0), self._transformation().init(mean))

    def unit(self, spread: Array) -> Array:
        """Return what a step size of 1 is, given the standard deviation of random genomes."""
        return jnp.ones_like(spread) if self.absolute else spread

    def step_sizes(
        self, first: StepSizes, spread: Array, generation: Array, halves_every: int | None = None
    ) -> StepSizes:
        """Return a generation's step sizes, in the genes' units."""

        def scheduled(value: float, decay: float | None, limit: float | None) -> Array:
            age = generation.astype(float)
            least: Any = 0.0
            if decay is not None:
                share = decay**age
            elif halves_every is not None:
                share, least = 0.5 ** (age / halves_every), _SMALLEST_SHARE * value
            else:
                share = jnp.ones_like(age)
            # A step size of zero would have to be divided by.
            least = jnp.maximum(least if limit is None else limit, np.finfo(np.float32).eps * value)
            return self.unit(spread) * jnp.maximum(value * share, least)

        return StepSizes(
            scheduled(first.sigma, self.sigma_decay, self.sigma_limit),
            scheduled(first.learning_rate, self.learning_rate_decay, self.learning_rate_limit),
        )

    def gradient_of(self, weighted_noise: Array, first_sigma: float, sigma: Array) -> Array:
        """Scale a sum of standard noise by `centred_ranks`, whose span is twice the papers'."""
        return weighted_noise * (0.5 / sigma if self.absolute else first_sigma)

    def ascended(
        self, mean: Array, gradient: Array, learning_rate: Any, state: OptimiserState
    ) -> tuple[Array, OptimiserState]:
        """Return the mean after a step up the gradient, and the optimiser's next state."""
        downhill = self.weight_decay * mean - gradient
        step, inner = self._transformation().update(downhill, state.inner, mean)
        return mean + learning_rate * step, OptimiserState(state.generation + 1, inner)
