"""Normalising observations by statistics that follow a run.

A trainer's own genomes are for normalised observations. Those that leave it, as candidates and in
its reports, have the statistics folded into their first layer, and so play on their own.
"""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from games_jax import Game, SettingError
from games_jax.component import component
from jaxevo.algorithms.algorithm import Converges, figure_names_of, figures_of
from jaxevo.evaluation import GameProblem, Layout, Problem, Rollouts, Scores
from jaxevo.evaluation.streams import Stream, seed_words, stream_key
from jaxevo.policies import Policy
from jaxevo.policies.layers import FEWEST_INPUTS_WORTH_SKIPPING
from jaxevo.policies.normalised import SUMS, Normalised
from jaxevo.policies.policy import FoldsScales
from jaxevo.trainers.report import Report
from jaxevo.trainers.trainer import RunSettings, TakesRunningScales, Trainer, TrainerSettings

_LEAST_DEVIATION = 1e-6  # below it, an observation counts as constant and is not scaled
_LEAST_SHARE_OF_CENTRE = 1e-3  # or weights with the scale folded in would magnify rounding
_WIDEST_FLAG = 0.5  # the deviation of one that is set half of the time
_COPIES_OF_START = 32
_WEIGHT_OF_START = 100  # or the few episodes of one generation would move what it relies on


class Moments(NamedTuple):
    """Each value's mean and variance. `seen` adds up the genomes' mean episode lengths.

    A flag has only ever been 0 or 1. Flags share one scale, or a rare one would drown the rest.
    They are not centred, which slows learning where many are steady, as on MinAtar's Freeway.
    """

    seen: Array
    means: Array
    variances: Array
    is_flag: Array

    @staticmethod
    def none(size: int) -> "Moments":
        """Return the moments that leave observations as they are."""
        return Moments(jnp.zeros(()), jnp.zeros(size), jnp.zeros(size), jnp.ones(size, bool))

    @property
    def centres(self) -> Array:
        """What is subtracted from each value."""
        return jnp.where(self.is_flag, 0, self.means)

    @property
    def scales(self) -> Array:
        """What each value is then divided by."""
        deviations = jnp.sqrt(self.variances)
        scales = jnp.maximum(deviations, _LEAST_SHARE_OF_CENTRE * abs(self.means))
        scales = jnp.where(self.is_flag, _WIDEST_FLAG, scales)
        return jnp.where(deviations > _LEAST_DEVIATION, scales, 1)

    def after(self, scores: Scores) -> "Moments":
        """Take in what a population saw, as it was normalised by these, by Chan's formula."""
        assert scores.traits is not None
        is_sound = jnp.isfinite(scores.traits[SUMS]).all(axis=1)
        added = jnp.sum(scores.traits["steps"], where=is_sound)
        totals = jnp.sum(scores.traits[SUMS], axis=0, where=is_sound[:, None])
        means, squares = jnp.split(totals / jnp.where(added > 0, added, 1), 2)
        shift = means * self.scales + (self.centres - self.means)
        variances = jnp.maximum(squares - means**2, 0) * self.scales**2
        share = added / jnp.where(added > 0, self.seen + added, 1)
        merged = (1 - share) * (self.variances + share * shift**2) + share * variances
        means = self.means + share * shift
        has_variance_of_flag = abs(merged - means * (1 - means)) <= 0.01 * merged + 1e-4 * means
        return Moments(self.seen + added, means, merged, self.is_flag & has_variance_of_flag)


@component
class NormalisedProblem(GameProblem):
    """Its scores also have each genome's sums of what it saw, averaged over its episodes."""

    centres: Array | None = None
    scales: Array | None = None

    def play(
        self,
        game: Game,
        policy: Policy,
        genomes: Array,
        keys: Array,
        layout: Layout,
        count: Array | None = None,
    ) -> Rollouts:
        assert self.centres is not None
        assert self.scales is not None
        is_folded = False
        if isinstance(policy, FoldsScales) and len(self.centres) >= FEWEST_INPUTS_WORTH_SKIPPING:
            fold = jax.vmap(policy.for_raw_observations, (0, None, None))
            genomes, is_folded = fold(genomes, self.centres, self.scales), True  # zeros stay zeros
        normalised = Normalised(policy, self.centres, self.scales, is_folded)
        played = super().play(game, normalised, genomes, keys, layout, count)
        episodes_last = jnp.moveaxis(played.traits[SUMS], -1, 1)
        return played._replace(traits=played.traits | {SUMS: episodes_last})


def _normalised(problem: GameProblem, moments: Moments) -> NormalisedProblem:
    scales: dict[str, Any] = {"centres": moments.centres, "scales": moments.scales}
    return NormalisedProblem(**vars(problem) | scales)


class NormalisingState(NamedTuple):
    """The inner trainer's state, and the observations' statistics."""

    inner: Any
    moments: Moments


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class NormalisingTrainer:
    """Runs a trainer on a `NormalisedProblem`, whose statistics it keeps up to date."""

    inner: Trainer
    problem: GameProblem
    first_moments: Moments

    def init(self, key: Array) -> NormalisingState:
        return NormalisingState(self.inner.init(key), self.first_moments)

    def step(self, key: Array, state: NormalisingState) -> tuple[NormalisingState, Report]:
        def is_normalised(node: Any) -> bool:
            return isinstance(node, NormalisedProblem)

        def up_to_date(node: Any) -> Any:
            return _normalised(node, state.moments) if is_normalised(node) else node

        trainer = jax.tree.map(up_to_date, self.inner, is_leaf=is_normalised)
        inner, report = trainer.step(key, state.inner)
        genomes = jax.vmap(self._for_raw_observations, (0, None))(report.genomes, state.moments)
        moments = state.moments.after(report.scores)
        return NormalisingState(inner, moments), report._replace(genomes=genomes)

    def candidate(self, state: NormalisingState) -> Array:
        return self._for_raw_observations(self.inner.candidate(state.inner), state.moments)

    def validate(self, key: Array, genome: Array) -> Scores:
        return self.problem.validate(key, genome)

    def has_converged(self, state: NormalisingState) -> Array:
        if isinstance(self.inner, Converges):
            return self.inner.has_converged(state.inner)
        return jnp.bool(False)

    @property
    def figure_names(self) -> tuple[str, ...]:
        return figure_names_of(self.inner)

    def figures(self, state: NormalisingState) -> Array:
        return figures_of(self.inner, state.inner)

    def _for_raw_observations(self, genome: Array, moments: Moments) -> Array:
        assert isinstance(self.problem.policy, FoldsScales)
        return self.problem.policy.for_raw_observations(genome, moments.centres, moments.scales)


@dataclasses.dataclass(frozen=True)
class NormalisingSettings:
    """Another trainer's settings, for a policy with `normalise = "running"`."""

    inner: TrainerSettings

    def check(self, run: RunSettings) -> None:
        if not (isinstance(self.inner, TakesRunningScales) and self.inner.takes_running_scales):
            raise SettingError(
                "policy.normalise",
                '"running" does not suit Q-learning, a league or an archive. Set it to false, or '
                "for an mlp to true",
            )
        self.inner.check(run)

    def unused_settings(self, run: RunSettings) -> tuple[str, ...]:
        return self.inner.unused_settings(run)

    def genomes_per_generation(self, run: RunSettings) -> int:
        return self.inner.genomes_per_generation(run)

    def working_bytes(self, run: RunSettings) -> int:
        assert run.game is not None
        sums = 2 * run.game.observation_size * run.population * run.episodes
        return self.inner.working_bytes(run) + 4 * sums

    def memory_advice(self, run: RunSettings) -> str:
        return self.inner.memory_advice(run)

    def build(self, run: RunSettings, problem: Problem, start: Array | None) -> Trainer:
        assert isinstance(problem, GameProblem)
        assert isinstance(problem.policy, FoldsScales)
        moments = Moments.none(problem.game.observation_size)
        if start is not None:  # it was made for raw observations, and must play as it did
            key = stream_key(seed_words(run.seed), Stream.START)
            moments = _seen_by(_normalised(problem, moments), start, key)
            undone = -moments.centres / moments.scales, 1 / moments.scales
            start = problem.policy.for_raw_observations(start, *undone)
        inner = self.inner.build(run, _normalised(problem, moments), start)
        return NormalisingTrainer(inner, problem, moments)


@jax.jit
def _seen_by(problem: NormalisedProblem, genome: Array, key: Array) -> Moments:
    problem = dataclasses.replace(problem, shared_episodes=False)
    scores = problem.score(key, jnp.tile(genome, (_COPIES_OF_START, 1)))
    moments = Moments.none(problem.game.observation_size).after(scores)
    return moments._replace(seen=_WEIGHT_OF_START * moments.seen)
