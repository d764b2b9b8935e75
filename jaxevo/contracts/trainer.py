"""The promises of a trainer."""

import jax
import jax.numpy as jnp

from games_jax.contract import (
    is_array_like,
    missing_members,
    require,
    require_array,
    require_same_types,
)
from jaxevo.trainers import Report, Trainer


def check_trainer(trainer: Trainer, genes: int, population: int) -> None:
    """Trace a generation, and raise `ContractError` at a fault."""
    missing = missing_members(trainer, Trainer)
    require(not missing, f"the trainer that it builds lacks {', '.join(missing)}")
    require(
        all(is_array_like(leaf) for leaf in jax.tree.leaves(trainer)),
        "the trainer that it builds must be a pytree of numbers and parts, such as a NamedTuple",
    )
    jax.eval_shape(lambda trainer: _one_generation(trainer, genes, population), trainer)


def _one_generation(trainer: Trainer, genes: int, population: int) -> None:
    key = jax.random.key(0)
    first = jax.tree.map(jnp.asarray, trainer.init(key))
    result = trainer.step(key, first)
    require(
        isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], Report),
        "step must return the next state and a Report",
    )
    state, report = result
    require_same_types(first, state, "state", ("init", "step"))
    what = f"a Report of [{population}, {genes}] genomes, as genomes_per_generation says"
    require_array(report.genomes, (population, genes), jnp.floating, "step", what)
    what = f"one genome of {genes} floats"
    require_array(trainer.candidate(state), (genes,), jnp.floating, "candidate", what)
