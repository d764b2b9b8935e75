"""Deep Q-learning: one network plays many games at once, and learns from the moves just made.

Fresh moves of many games are varied enough to need no replay buffer. Their targets are fixed
before the updates, as a target network would fix them.
"""

from typing import Annotated, Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike
from msgspec import Meta

from games_jax import random
from games_jax.component import Count, NonNegative, Positive, Share, component, part, static
from games_jax.game import score_sign
from games_jax.indexing import where
from jaxevo.evaluation import GameProblem, Scores, Verdict
from jaxevo.training.q_network import Feedback, QWeights, action_values, q_lambda_returns
from jaxevo.training.trainer import Report, Sample

_LARGEST_GRADIENT = 1.0
_EXPLORATION_RANGE = 100.0  # from the most curious game to the least


@component
class QLearning:
    """Learn by gradient descent instead of evolution. docs/q-learning.md explains the settings."""

    name: ClassVar[str] = "q_learning"

    horizon: Annotated[int, Meta(ge=1, le=65_536)] = static(default=64)
    learning_rate: Positive = 0.003
    learning_rate_halves_at: Count = 1000
    discount: Share = 0.99
    trace_decay: Share = 0.9
    exploration: Share = 0.2
    score_reward: NonNegative = 0.1
    death_penalty: NonNegative = 1.0
    smoothing: Annotated[float, Meta(ge=0, lt=1)] = 0.9


class QState(NamedTuple):
    """The learner, and the games under way."""

    weights: QWeights
    optimiser: Any
    average: Array  # of the recent genomes: the candidate
    generation: Array
    games: Any  # with raw words for keys, so that a checkpoint can hold them
    results: tuple[Array, Array]  # the fitness and score of each lane's last finished game


class Moves(NamedTuple):
    """A generation's play. Observations are [moves, inputs, games], the rest [moves, games]."""

    observations: Array
    actions: Array
    feedback: Feedback


@component
class QTrainer:
    """Each generation plays `horizon` moves of `population` games, and makes as many updates."""

    settings: QLearning = part()
    problem: GameProblem = part()
    population: Count = static()
    start: Array | None = None
    genomes_per_generation: ClassVar[int] = 1

    def init(self, key: Array) -> QState:
        weights_key, games_key = random.split(key, 2)
        genome = self._network.init(weights_key) if self.start is None else self.start
        weights = QWeights.of(self._network, genome)
        games = random.without_keys(self._new_games(games_key))
        none_yet = jnp.full(self.population, np.nan, np.float32)
        memory = _optimiser(0.0).init(weights)
        return QState(weights, memory, genome, jnp.int32(0), games, (none_yet, none_yet))

    def step(self, key: Array, state: QState) -> tuple[QState, Report, Sample]:
        play_key, learn_key = random.split(key, 2)
        state, moves = self._play(play_key, state)
        games = self._games(state)
        last_value = action_values(self._network, state.weights, self._observe(games)).max(axis=0)
        settings = self.settings
        targets = q_lambda_returns(
            moves.feedback, last_value, settings.discount, settings.trace_decay
        )
        state = self._learn(learn_key, state, moves, targets)
        # A game outlasts many generations, so one that has gone further counts before its end.
        fitness, score = map(jnp.fmax, state.results, self._results(games))
        fitness = jnp.where(jnp.isfinite(state.average).all(), fitness, np.nan)
        steps, sign = jnp.full(self.population, settings.horizon), score_sign(self.problem.game)
        report = Report.of(Scores(fitness, sign * score, steps), restarts=jnp.int32(0))
        learner = Scores(
            report.mean_fitness[None], report.mean_score[None], steps, random.split(play_key, 1)
        )
        return state, report, Sample.of(state.average[None], learner)

    def has_converged(self, state: QState) -> Array:
        return jnp.bool(False)

    def candidate(self, state: QState) -> Array:
        return state.average

    def validate(self, key: Array, genome: Array) -> Verdict:
        return self.problem.validate(key, genome)

    @property
    def _network(self) -> Any:
        return self.problem.policy

    def _new_games(self, key: Array) -> Any:
        return jax.vmap(self.problem.game.reset)(random.split(key, self.population))

    def _games(self, state: QState) -> Any:
        return random.with_keys(state.games, jax.eval_shape(self._new_games, jax.random.key(0)))

    def _observe(self, games: Any) -> Array:
        return jax.vmap(self.problem.game.observe, out_axes=1)(games)

    def _results(self, games: Any) -> tuple[Array, Array]:
        fitness = jax.vmap(self.problem.game.fitness_of)(games)
        return fitness.astype(np.float32), games.score.astype(np.float32)

    def _play(self, key: Array, state: QState) -> tuple[QState, Moves]:
        game, settings, lanes = self.problem.game, self.settings, (self.population,)
        # Each game explores at its own rate, so no schedule has to know how long the run is.
        curiosity = settings.exploration * _EXPLORATION_RANGE ** -jnp.linspace(0, 1, *lanes)

        def move(carry: Any, key: Array) -> tuple[Any, Moves]:
            before, results = carry
            explore_key, action_key, games_key = random.split(key, 3)
            observations = self._observe(before)
            values = action_values(self._network, state.weights, observations)
            greedy = jnp.argmax(values, axis=0).astype(np.int32)
            explores = random.uniform(explore_key, lanes) < curiosity
            chosen = jnp.where(explores, random.below(action_key, game.action_count, lanes), greedy)
            after = jax.vmap(game.step)(before, chosen)
            reward = settings.score_reward * score_sign(game) * (after.score - before.score)
            reward -= settings.death_penalty * (after.done & ~after.won)
            feedback = Feedback(values.max(axis=0), chosen == greedy, reward, after.done, after.won)
            afresh = self._new_games(games_key), self._results(after)
            return where(after.done, afresh, (after, results)), Moves(
                observations, chosen, feedback
            )

        start, keys = (self._games(state), state.results), random.split(key, settings.horizon)
        (games, results), moves = lax.scan(move, start, keys)
        return state._replace(games=random.without_keys(games), results=results), moves

    def _learn(self, key: Array, state: QState, moves: Moves, targets: Array) -> QState:
        settings = self.settings
        age = state.generation / settings.learning_rate_halves_at
        optimiser = _optimiser(settings.learning_rate / (1 + age))

        def loss(weights: QWeights, move: Array) -> Array:
            values = action_values(self._network, weights, moves.observations[move])
            was_taken = jnp.arange(len(values))[:, None] == moves.actions[move][None]
            return jnp.mean((jnp.sum(values, axis=0, where=was_taken) - targets[move]) ** 2) / 2

        def update(carry: Any, move: Array) -> tuple[Any, None]:
            weights, memory = carry
            changes, memory = optimiser.update(jax.grad(loss)(weights, move), memory)
            return (jax.tree.map(jnp.add, weights, changes), memory), None

        shuffled = jnp.argsort(random.bits(key, (settings.horizon,)))
        (weights, memory), _ = lax.scan(update, (state.weights, state.optimiser), shuffled)
        generation = state.generation + 1
        share = jnp.maximum(1 - settings.smoothing, 1 / generation)
        average = state.average + share * (self._network.join(weights.layers) - state.average)
        return QState(weights, memory, average, generation, state.games, state.results)


def _optimiser(learning_rate: ArrayLike) -> Any:
    import optax  # here, so that evolution does not wait for it to load

    return optax.chain(optax.clip_by_global_norm(_LARGEST_GRADIENT), optax.adam(learning_rate))
