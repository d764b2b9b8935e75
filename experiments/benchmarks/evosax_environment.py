"""The peer: evosax's OpenES on a gymnax or Brax environment, set up as in its own examples.

It takes a `Task` as JSON, and prints one line of JSON. Its `curve` holds the training seconds, the
generation, and the mean genome's return on 32 test episodes, which are not timed.
"""

import json
import sys
import time
from typing import Any

import jax
import jax.numpy as jnp
import optax
from evosax.algorithms import Open_ES
from evosax.problems.networks import MLP
from flax import linen


class Flattened(linen.Module):
    """An MLP that takes an observation of any shape."""

    sizes: tuple[int, ...]
    is_discrete: bool

    @linen.compact
    def __call__(self, observation: jax.Array, key: Any = None) -> jax.Array:
        action = jnp.argmax if self.is_discrete else jnp.tanh
        return MLP(self.sizes, output_fn=lambda outputs, _: action(outputs))(
            observation.ravel(), key
        )


def make_problem(task: dict[str, Any], rollouts: int) -> Any:
    """Brax's observations are normalised, as by default. gymnax's are left raw."""
    name, steps = task["env"], task["steps"]
    if task["library"] == "brax":
        from brax import envs
        from evosax.problems.rl.brax import BraxProblem

        actions = envs.get_environment(name, backend="spring").action_size
        policy = Flattened((*task["hidden"], actions), is_discrete=False)
        return BraxProblem(name, policy, steps, rollouts, env_kwargs={"backend": "spring"})
    import gymnax
    from evosax.problems.rl.gymnax import GymnaxProblem

    env, params = gymnax.make(name)
    is_discrete = isinstance(env.action_space(params), gymnax.environments.spaces.Discrete)
    policy = Flattened((*task["hidden"], env.num_actions), is_discrete)
    return GymnaxProblem(name, policy, steps, rollouts, use_normalize_obs=False)


def main(task: dict[str, Any], limit: float, tests: int) -> None:
    """Train for `limit` seconds, and test so many times on the way."""
    problem, tester = make_problem(task, 1), make_problem(task, 32)
    key, init_key, test_key = jax.random.split(jax.random.key(0), 3)
    solution, sigma = problem.sample(init_key), optax.constant_schedule(task["sigma"])
    adam = optax.adam(task["learning_rate"])
    es = Open_ES(task["population"], solution, optimizer=adam, std_schedule=sigma)
    params = es.default_params

    def generation(carry: Any) -> Any:
        key, state, problem_state = carry
        key, ask_key, play_key, tell_key = jax.random.split(key, 4)
        population, state = es.ask(ask_key, state, params)
        returns, problem_state, _ = problem.eval(play_key, population, problem_state)
        return key, es.tell(tell_key, population, -returns, state, params)[0], problem_state

    @jax.jit
    def test(state: Any, problem_state: Any) -> jax.Array:
        mean = jax.tree.map(lambda leaf: leaf[None], es.get_mean(state))
        return tester.eval(test_key, mean, problem_state)[0][0]

    carry = key, es.init(init_key, solution, params), problem.init(init_key)
    carry = jax.tree.map(jnp.asarray, carry)
    compiled = jax.jit(generation).lower(carry).compile()
    seconds, generations = 0.0, 0
    curve: list[tuple[float, int, float]] = []
    while seconds < limit:
        start = time.perf_counter()
        carry = jax.block_until_ready(compiled(carry))
        seconds, generations = seconds + time.perf_counter() - start, generations + 1
        if tests and (generations == 1 or seconds >= limit * len(curve) / tests):
            curve.append((seconds, generations, float(test(*carry[1:]))))
    padded = generations * task["population"] * task["steps"]
    print(json.dumps({"padded_steps_per_second": padded / seconds, "curve": curve}))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]), float(sys.argv[2]), int(sys.argv[3]))
