"""Deep Q-learning: one network plays many games at once, and learns from the moves just made.

Fresh moves of many games are varied enough to need no replay buffer. Their targets are fixed
before the updates, as a target network would fix them.
"""

import dataclasses
from typing import Annotated, Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike
from msgspec import Meta

from games_jax import SettingError, random
from games_jax.component import (
    Count,
    NonNegative,
    Positive,
    Share,
    UnusedSettingError,
    component,
    static,
)
from games_jax.game import (
    Masked,
    WinnableState,
    dials_of,
    first_state,
    is_truncated,
    is_winnable,
    longest_episode_of,
    next_state,
    score_sign,
)
from games_jax.indexing import where
from jaxevo.evaluation import GameProblem, Problem, Scores
from jaxevo.evaluation.lanes import naming_steps
from jaxevo.policies import MLP
from jaxevo.trainers.q_network import Feedback, QWeights, action_values, q_lambda_returns
from jaxevo.trainers.report import Report, Statistics
from jaxevo.trainers.trainer import RunSettings

_LARGEST_GRADIENT = 1.0
_EPSILON_RANGE = 100.0  # from the game that explores most to the one that explores least
_FLOATS_BESIDE_OBSERVATION = 4


@component
class QLearning:
    """Deep Q-learning of one network, with Watkins's Q(λ) returns and ε-greedy exploration.

    In each generation, the network plays `horizon` moves in each of `Config.population` parallel
    games, and then makes `horizon` Adam updates. It needs a single-player game with discrete
    actions and no mask of legal actions, and an `MLP` without memory.

    Attributes:
        horizon: The number of moves that each game plays in a generation.
        learning_rate: The initial learning rate. It is divided by 1 + generation /
            `learning_rate_halves_at`.
        learning_rate_halves_at: The generation at which the learning rate has fallen to half.
        discount: The discount factor for future rewards.
        trace_decay: The λ of Q(λ), where 0 gives one-step Q-learning.
        exploration: The largest ε, which is the probability of a random move. Each parallel game
            has its own ε, and they are spaced evenly on a log scale from this value down to a
            hundredth of it.
        score_reward: The reward for each point of score.
        death_penalty: In a game that can be won, the penalty for an episode that ends without a
            win.
        smoothing: The decay per generation of the exponential moving average of the weights. That
            average is the candidate for champion.

    >>> from games_jax import CartPole
    >>> from jaxevo import Config
    >>> Config(CartPole(), algorithm=QLearning(discount=0.95)).algorithm.horizon
    64
    """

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

    def check(self, run: RunSettings) -> None:
        is_plain_network = isinstance(run.space, MLP) and not run.space.memory
        if run.game is None or dials_of(run.game) or not is_plain_network:
            raise SettingError(
                "algorithm.name",
                "q_learning needs a game of discrete actions, and an mlp with no memory",
            )
        if isinstance(run.game, Masked):
            raise SettingError("algorithm.name", "q_learning cannot keep to a game's legal actions")
        if isinstance(run.space, MLP) and run.space.temperature:
            raise UnusedSettingError("policy.temperature", "q_learning has its own exploration")

    def unused_settings(self, run: RunSettings) -> tuple[str, ...]:
        for_evaluator = ("episodes", "shared_episodes", "lanes", "layout")
        unused = (*for_evaluator, "restart_after", "stop.converged")
        has_deaths = self.death_penalty == QLearning.death_penalty or (
            run.game is not None and is_winnable(run.game)
        )
        return unused if has_deaths else (*unused, "algorithm.death_penalty")

    def genomes_per_generation(self, run: RunSettings) -> int:
        return 1

    def working_bytes(self, run: RunSettings) -> int:
        assert run.game is not None
        floats = run.game.observation_size + _FLOATS_BESIDE_OBSERVATION
        return 4 * run.population * self.horizon * floats

    def memory_advice(self, run: RunSettings) -> str:
        return "lower population or algorithm.horizon"

    def build(self, run: RunSettings, problem: Problem, start: Array | None) -> "QTrainer":
        assert isinstance(problem, GameProblem)
        return QTrainer(self, problem, run.population, start)


class QState(NamedTuple):
    """The learner, and the games under way."""

    weights: QWeights
    optimiser: Any
    average: Array  # of the recent genomes: the candidate
    generation: Array
    games: Any  # with raw words for keys, so that a checkpoint can hold them
    results: tuple[Array, Array]  # the fitness and score of each lane's last finished game
    steps: Array  # of each game


class Moves(NamedTuple):
    """A generation's play. Observations are [moves, inputs, games], the rest [moves, games]."""

    observations: Array
    actions: Array
    feedback: Feedback


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class QTrainer:
    """Each generation plays `horizon` moves of `population` games, and makes as many updates."""

    settings: QLearning
    problem: GameProblem
    population: int = static()
    start: Array | None = None

    def init(self, key: Array) -> QState:
        weights_key, games_key = random.split(key, 2)
        genome = self._network.init(weights_key) if self.start is None else self.start
        genome = jnp.asarray(genome, float)
        weights = QWeights.of(self._network, genome)
        games = random.without_keys(self._new_games(games_key))
        none_yet = jnp.full(self.population, np.nan, float)
        memory = _optimiser(0.0).init(weights)
        steps = jnp.zeros(self.population, np.int32)
        return QState(weights, memory, genome, jnp.int32(0), games, (none_yet, none_yet), steps)

    def step(self, key: Array, state: QState) -> tuple[QState, Report]:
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
        figures = Statistics.of(Scores(fitness, sign * score, steps))
        keys = random.split(play_key, 1)
        learner = Scores(figures.mean_fitness[None], figures.mean_score[None], steps, keys=keys)
        return state, Report(state.average[None], learner, figures)

    def candidate(self, state: QState) -> Array:
        return state.average

    def validate(self, key: Array, genome: Array) -> Scores:
        return self.problem.validate(key, genome)

    @property
    def _network(self) -> MLP:
        assert isinstance(self.problem.policy, MLP)
        return self.problem.policy

    def _new_games(self, key: Array) -> Any:
        return jax.vmap(first_state, (None, 0))(
            self.problem.game, random.split(key, self.population)
        )

    def _games(self, state: QState) -> Any:
        return random.with_keys(state.games, jax.eval_shape(self._new_games, jax.random.key(0)))

    def _observe(self, games: Any) -> Array:
        return jax.vmap(self.problem.game.observe, out_axes=1)(games)

    def _results(self, games: Any) -> tuple[Array, Array]:
        fitness = jax.vmap(self.problem.game.fitness_of)(games)
        return fitness.astype(float), games.score.astype(float)

    def _play(self, key: Array, state: QState) -> tuple[QState, Moves]:
        game, settings, lanes = self.problem.game, self.settings, (self.population,)
        # Each game explores at its own rate, so no schedule has to know how long the run is.
        epsilon = settings.exploration * _EPSILON_RANGE ** -jnp.linspace(0, 1, *lanes)
        limit = self.problem.max_steps
        max_steps = longest_episode_of(game) if limit is None else limit

        def move(carry: Any, key: Array) -> tuple[Any, Moves]:
            before, results, steps = carry
            explore_key, action_key, games_key = random.split(key, 3)
            observations = self._observe(before)
            values = action_values(self._network, state.weights, observations)
            greedy, best_value = jnp.argmax(values, axis=0).astype(np.int32), values.max(axis=0)
            explores = random.uniform(explore_key, lanes) < epsilon
            chosen = jnp.where(explores, random.below(action_key, game.action_count, lanes), greedy)
            after, steps = jax.vmap(next_state, (None, 0, 0))(game, before, chosen), steps + 1
            is_over = after.done | (steps >= max_steps)
            penalty, final_value = jax.vmap(self._ending)(after, best_value)
            reward = settings.score_reward * score_sign(game) * (after.score - before.score)
            feedback = Feedback(
                best_value, chosen == greedy, reward - penalty, is_over, final_value
            )
            afresh = self._new_games(games_key), self._results(after), jnp.zeros_like(steps)
            carry = where(is_over, afresh, (after, results, steps))
            return carry, Moves(observations, chosen, feedback)

        carry = self._games(state), state.results, state.steps
        keys = random.split(key, settings.horizon)
        with naming_steps(settings.horizon):
            (games, results, steps), moves = lax.scan(move, carry, keys)
        return state._replace(games=random.without_keys(games), results=results, steps=steps), moves

    def _ending(self, game_state: Any, best_value: Array) -> tuple[Array, Array]:
        """Return the penalty, and the value of the future, if an episode ends in this state.

        A limit that the player cannot sense leaves a future like the present. A death or a goal
        leaves none, and where there is no notion of winning, the rewards alone tell them apart.
        """
        done = game_state.done
        if not isinstance(game_state, WinnableState):
            goes_on = ~done | is_truncated(self.problem.game, game_state)
            return jnp.zeros_like(best_value), jnp.where(goes_on, best_value, 0)
        # A win may be such a limit or a goal, and is worth the better of the two.
        after_ending = jnp.where(game_state.won, jnp.maximum(best_value, 0), 0)
        penalty = self.settings.death_penalty * (done & ~game_state.won)
        return penalty, jnp.where(done, after_ending, best_value)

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
        return state._replace(
            weights=weights, optimiser=memory, average=average, generation=generation
        )


def _optimiser(learning_rate: ArrayLike) -> Any:
    import optax  # here, so that evolution does not wait for it to load

    return optax.chain(optax.clip_by_global_norm(_LARGEST_GRADIENT), optax.adam(learning_rate))
