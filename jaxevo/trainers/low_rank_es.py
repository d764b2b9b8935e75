"""An evolution strategy for large networks, which never stores its population."""

import dataclasses
from typing import Annotated, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from msgspec import Meta

from games_jax import SettingError, random
from games_jax.component import Count, Positive, component, static
from jaxevo.algorithms.spread import spread_of
from jaxevo.algorithms.strategies.ascent import Ascent, OptimiserState, StepSizes
from jaxevo.algorithms.strategies.utilities import centred_ranks
from jaxevo.evaluation import GameProblem, Layout, Problem, Scores
from jaxevo.evaluation.layout import shared_weights_layout
from jaxevo.policies import MLP
from jaxevo.policies.low_rank import LowRankPopulation
from jaxevo.trainers.report import Report, Statistics
from jaxevo.trainers.trainer import RunSettings

_LARGEST_POPULATION = 2**24  # a member's place is a float32
_MOST_REPORTED, _MOST_REPORTED_GENES = 24, 2**18
_COPIES_OF_THE_MEAN = 4  # with the gradient and Adam's moments


@component
class LowRankES(Ascent):
    """`OpenES` with low-rank noise, for an `MLP` whose population would not fit in memory.

    All members of the population share the same weight matrices, and each adds the product of two
    thin random matrices to them. That noise is not stored, but is drawn again from the generation's
    key when it is needed. Biases get ordinary noise. An odd population is rounded up by one.

    It trains only on games. It also takes the keyword settings of `Ascent`, for the optimiser,
    weight decay, step-size schedules and absolute units.

    Attributes:
        sigma: The initial standard deviation of the noise, relative to that of randomly initialised
            genomes.
        learning_rate: The optimiser's initial step size, in the same unit as `sigma`.
        halves_every: The number of generations over which `sigma` and `learning_rate` halve, until
            they reach a hundredth of their initial values.
        rank: The rank of the noise that a member adds to each layer's weight matrix.

    The method is EGGROLL (arXiv 2511.16652).
    """

    name: ClassVar[str] = "low_rank_es"
    takes_running_scales: ClassVar[bool] = True

    sigma: Positive = 1.0
    learning_rate: Positive = 0.5
    halves_every: Count = 300
    rank: Annotated[int, Meta(ge=1, le=64)] = static(default=1)

    def __post_init__(self) -> None:
        self.check_ascent(self.sigma, self.learning_rate)
        self.check_halving(self.halves_every != type(self).halves_every)

    def check(self, run: RunSettings) -> None:
        if run.game is None or type(run.space) is not MLP:
            raise SettingError(
                "algorithm.name", 'low_rank_es needs a game and an mlp. Choose "open_es"'
            )
        if run.population * run.episodes > _LARGEST_POPULATION:
            raise SettingError(
                "population", f"with its episodes, it must be at most {_LARGEST_POPULATION:,}"
            )

    def unused_settings(self, run: RunSettings) -> tuple[str, ...]:
        return "restart_after", "stop.converged", "layout", "log_tries"

    def genomes_per_generation(self, run: RunSettings) -> int:
        """Return how many members are made whole, so that they can be watched."""
        fitting = max(_MOST_REPORTED_GENES // run.space.genes, 1)
        return min(run.population, _MOST_REPORTED, fitting)

    def working_bytes(self, run: RunSettings) -> int:
        noise = run.population * self._noise_size(run)
        return 4 * (_COPIES_OF_THE_MEAN * run.space.genes + noise)

    def memory_advice(self, run: RunSettings) -> str:
        return "lower population, algorithm.rank or the number of genes"

    def build(self, run: RunSettings, problem: Problem, start: Array | None) -> "LowRankTrainer":
        assert isinstance(problem, GameProblem)
        layout = shared_weights_layout(
            problem.layout, run.space.genes, self._noise_size(run), run.lanes
        )
        population = run.population + run.population % 2
        reported = self.genomes_per_generation(run)
        return LowRankTrainer(self, problem, start, layout, population, reported)

    def _noise_size(self, run: RunSettings) -> int:
        assert isinstance(run.space, MLP)
        return self.rank * sum(run.space.sizes[:-1]) + (self.rank + 1) * sum(run.space.sizes[1:])


class LowRankState(NamedTuple):
    """As `OpenESState`."""

    mean: Array
    spread: Array
    optimiser: OptimiserState


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class LowRankTrainer:
    """Scores a `LowRankPopulation`, and moves its mean."""

    settings: LowRankES
    problem: GameProblem
    start: Array | None
    layout: Layout = static()
    population: int = static()
    reported: int = static()

    def init(self, key: Array) -> LowRankState:
        network = self.problem.policy
        mean = (network.init(key) if self.start is None else self.start).astype(float)
        return LowRankState(mean, spread_of(key, network), self.settings.first_optimiser(mean))

    def step(self, key: Array, state: LowRankState) -> tuple[LowRankState, Report]:
        settings, network, replicated = self.settings, self.problem.policy, self.layout.replicated
        assert isinstance(network, MLP)
        noise_key, episode_key = random.split(key, 2)
        first, generation = (
            StepSizes(settings.sigma, settings.learning_rate),
            state.optimiser.generation,
        )
        sigma, rate = settings.step_sizes(first, state.spread, generation, settings.halves_every)
        members = LowRankPopulation(
            network.split(state.mean), sigma, noise_key, network, settings.rank
        )
        places = jnp.arange(self.population, dtype=np.float32)[:, None]
        scores = dataclasses.replace(self.problem, policy=members, layout=self.layout).score(
            episode_key, places
        )

        weighted_noise = replicated(members.weighted_noise(centred_ranks(scores.fitness)))
        gradient = settings.gradient_of(weighted_noise, settings.sigma, sigma)
        mean, optimiser = settings.ascended(state.mean, gradient, rate, state.optimiser)
        shown = jax.vmap(members.dense_genome)(places[: self.reported])
        report = Report(shown, scores, Statistics.of(scores))
        return replicated(LowRankState(mean, state.spread, optimiser)), report

    def candidate(self, state: LowRankState) -> Array:
        return state.mean

    def validate(self, key: Array, genome: Array) -> Scores:
        return self.problem.validate(key, genome)
