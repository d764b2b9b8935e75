"""Teaching the advisory board's selector by back-propagation, from generated samples."""

import itertools
from typing import Annotated, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from msgspec import Meta

from games_jax import random
from games_jax.component import Count, Positive, component, static
from jaxevo.policies.layers import forward_pass, matrix_product
from jaxevo.recipes.xpilot.board import FLAGS, HELMS, SELECTOR, helm_for

EVERY_INPUT = np.array(list(itertools.product((0, 1), repeat=len(FLAGS))), np.float32)


@component
class Backpropagation:
    """Plain gradient descent on the squared error, a sample at a time.

    A wall always means maneuver. With no wall, the write-up gives two rules for a near enemy:
    `labels="attack"` is its first, and `"defend"` its second. A near shot alone means defend.
    """

    samples: Annotated[int, Meta(ge=1, le=1_000_000)] = static(default=1000)
    epochs: Count = 100
    learning_rate: Positive = 0.1
    labels: Literal["attack", "defend"] = static(default="attack")

    def right_helms(self, flags: Array) -> Array:
        """Label rows of flags, with indices into `HELMS`."""
        conditions = [flags[:, :3].any(axis=1), flags[:, 4] > 0, flags[:, 3] > 0]
        choices = [HELMS.index(role) for role in ("maneuver", self.labels, "defend")]
        return jnp.select(conditions, choices, HELMS.index("attack"))

    def draw_samples(self, key: Array) -> Array:
        """Draw flags. Each wall's is rare, or seven samples in eight would say maneuver."""
        chances = np.array([[0.2, 0.2, 0.2, 0.5, 0.5]])
        return (random.uniform(key, (self.samples, len(FLAGS))) < chances).astype(np.float32)

    def epoch(self, genome: Array, flags: Array) -> tuple[Array, Array]:
        """Learn from each sample once. Return the new weights, and the mean loss on the way."""
        import optax  # here, so that other runs do not wait for it to load

        descent = optax.sgd(self.learning_rate)

        def loss(genome: Array, flags: Array, target: Array) -> Array:
            layers = SELECTOR.split(genome)
            sums = forward_pass(layers, flags[:, None], jax.nn.sigmoid, matrix_product)
            return optax.squared_error(jax.nn.sigmoid(sums[0, 0]), target)

        def update(genome: Array, sample: tuple[Array, Array]) -> tuple[Array, Array]:
            error, gradient = jax.value_and_grad(loss)(genome, *sample)
            change, _ = descent.update(gradient, descent.init(genome))
            return optax.apply_updates(genome, change), error

        genome, losses = lax.scan(update, genome, (flags, self.right_helms(flags) / 2))
        return genome, losses.mean()

    def accuracy(self, genome: Array) -> Array:
        """Return the share of all 32 inputs on which the selector chooses by the rule."""
        flags = jnp.asarray(EVERY_INPUT)
        chosen = jax.vmap(helm_for, (None, 0))(SELECTOR.decode(genome), flags)
        return jnp.mean(chosen == self.right_helms(flags))
