"""Every setting of a run."""

import copy
import dataclasses
import functools
from typing import Annotated, Any, Literal

from msgspec import Meta

from games_jax import Game, SettingError
from games_jax.component import (
    Count,
    CountOrZero,
    Finite,
    NonNegative,
    Positive,
    Share,
    UnusedSettingError,
    component,
    part,
    static,
)
from games_jax.game import Unscaled, is_two_player, is_winnable, score_sign
from jaxevo import contracts, registry
from jaxevo.algorithms import GA
from jaxevo.algorithms.algorithm import (
    Algorithm,
    ArchiveAlgorithm,
    FitsProblem,
    HasOwnPolicy,
    NeedsOneScale,
)
from jaxevo.config.encoding import Encoding
from jaxevo.config.kinds import require_searchable
from jaxevo.config.objective import Objective
from jaxevo.config.tables import to_table
from jaxevo.evaluation.devices import Precision
from jaxevo.genomes import Space
from jaxevo.policies import MLPSettings, Policy, PolicySettings
from jaxevo.policies.actions import NetworkPolicy
from jaxevo.policies.policy import FollowsObservations, Normalising
from jaxevo.trainers.evolution import EvolutionSettings
from jaxevo.trainers.normalising import NormalisingSettings
from jaxevo.trainers.trainer import League, TrainerSettings
from jaxevo.user_code import Reference, is_reference

Seed = Annotated[int, Meta(ge=0, le=2**63 - 1)]
_LONGEST_GENOME = 2**26
_ONLY_FOR_GAMES = ("lanes", "layout", "max_episode_steps", "stop.win_rate", "fitness")
_ONLY_FOR_FUNCTIONS = ("workers", "stop.evaluations")


@component
class Validation:
    """The settings of validation, which decides whether a candidate becomes the champion.

    The candidate is the algorithm's current best guess, and the champion is the best candidate so
    far.

    Attributes:
        episodes: The number of episodes on which a candidate is scored. Every validation plays the
            same episodes.
        every: The number of generations between validations. A run validates in each generation
            whose number is a multiple of this, and at its end. Before the first such multiple, it
            also validates in generations 1, 2, 4, 8 and so on.
    """

    episodes: Annotated[int, Meta(ge=1, le=1_000_000)] = static(default=100)
    every: Count = 10


BUDGETS = ("generations", "seconds", "steps", "evaluations")


@component
class Stop:
    """The stopping rules of a run, which ends as soon as it meets any one of them.

    At least one rule must be set.

    Attributes:
        generations: Stop after this many generations.
        seconds: Stop after this many seconds of training and validation, not counting start-up and
            compilation.
        steps: Stop after this many game steps in training, or this many calls of a fitness
            function.
        score: Stop when the champion's validation score reaches this value, from above if a lower
            score is better.
        win_rate: Stop when the champion wins this fraction of its validation episodes.
        best_score: Stop when any individual reaches this score in training.
        converged: Whether to stop when the algorithm has converged, rather than restart it.
        evaluations: The budget of calls of a fitness function. The run stops when another
            generation could exceed it.

    >>> Stop(seconds=30, win_rate=0.99).generations is None
    True
    """

    generations: Count | None = None
    seconds: Positive | None = None
    steps: Annotated[int, Meta(ge=1)] | None = static(default=None)
    score: Finite | None = None
    win_rate: Share | None = None
    best_score: Finite | None = None
    converged: bool = False
    evaluations: Annotated[int, Meta(ge=1)] | None = static(default=None)

    def __post_init__(self) -> None:
        if not self.rules:
            raise SettingError("generations", "a run needs this or another stopping rule")

    @property
    def rules(self) -> list[str]:
        """The names of the rules that are set."""
        return [name for name, rule in vars(self).items() if rule is not None and rule is not False]

    @property
    def budgets(self) -> dict[str, float]:
        """Those of the rules that limit what a run spends, whatever it finds."""
        return {name: vars(self)[name] for name in self.rules if name in BUDGETS}


@component
class Config:
    """All the settings of a run: the game or function, the policy, the algorithm and when to stop.

    Each part may be built in or your own. A setting that has no effect in combination with the
    others raises `SettingError`.

    Attributes:
        game: The `Game` or `TwoPlayerGame` to train on. Give either this or `problem`.
        policy: The policy that turns a genome into a player, or the settings to build one from.
        algorithm: An ask-and-tell algorithm such as `GA`, or the settings of another kind of
            trainer, such as `QLearning`.
        problem: A fitness function and the form of its genome, in place of a game. `evolve` builds
            this from its arguments.
        fitness: A function of the game's final state, or its `file.py:name`. It replaces the game's
            own fitness, and is also used to choose the champion.
        league: The opponents that each genome plays in a two-player game, which is trained by
            self-play by default.
        validation: How often candidates for champion are validated, and on how many episodes.
        stop: The rules that end the run.
        seed: The seed of every random draw.
        population: The number of genomes in a generation.
        episodes: The number of episodes over which each genome's fitness is averaged.
        shared_episodes: Whether all genomes of a generation play the same episodes, rather than
            each its own.
        restart_after: Restart with a new population after this many generations in which the
            smoothed mean fitness has not gained 5%. The champion and any archive are kept. 0 means
            never.
        checkpoint_seconds: The time between checkpoints.
        devices: The number of GPUs or CPU cores to use. By default, all of them.
        lanes: The number of episodes that a device steps in parallel. By default, it is chosen to
            suit the device.
        log_tries: Whether to print every individual and log it in `tries.csv`.
        start_from: A champion file or run folder to start from, in place of random genomes.
        max_episode_steps: The number of steps after which an episode is cut off. By default, the
            game's own `longest_episode`, or else 100,000.
        precision: The floating-point precision of genes, fitness and scores: 32 or 64 bits. By
            default, that of the game or function.
        platform: "cpu", "gpu" or "auto", which uses a GPU only for work that can fill it.
        layout: How episodes are arranged on a device: "auto", or "fused" to play all the steps of a
            generation in one GPU kernel.
        workers: The number of processes that share the calls of a fitness function that is not
            compiled.

    >>> from games_jax import CartPole
    >>> Config(CartPole(gravity=12), population=64, stop=Stop(generations=20)).space.genes
    114
    """

    game: Game | None = part(default=None, kind="game")
    policy: Policy | PolicySettings = part(default=MLPSettings(), kind="policy")
    algorithm: Algorithm | ArchiveAlgorithm | TrainerSettings = part(default=GA(), kind="algorithm")
    problem: Objective | None = part(default=None, kind="problem")
    fitness: Any = static(default=None)
    league: League | None = part(default=None, kind="league")
    validation: Validation = part(default=Validation())
    stop: Stop = part(default=Stop(generations=100))
    seed: Seed = static(default=0)
    population: Count = static(default=400)
    episodes: Count = static(default=1)
    shared_episodes: bool = static(default=True)
    restart_after: CountOrZero = 0
    checkpoint_seconds: NonNegative = static(default=10.0)
    devices: Count | None = static(default=None)
    lanes: Annotated[int, Meta(ge=1, le=2**22)] | None = static(default=None)
    log_tries: bool = static(default=False)
    start_from: Annotated[str, Meta(min_length=1)] | None = static(default=None)
    max_episode_steps: Count | None = static(default=None)
    precision: Precision | None = static(default=None)
    platform: Literal["auto", "cpu", "gpu"] = static(default="auto")
    layout: Literal["auto", "fused"] = static(default="auto")
    workers: Annotated[int, Meta(ge=1, le=1024)] | None = static(default=None)

    @functools.cached_property
    def encoding(self) -> Encoding:
        """The part that a champion keeps."""
        policy = None if self.problem and self.problem.genes else self.policy
        return Encoding(self.game, policy, self.problem, self.max_episode_steps, self.precision)

    @property
    def subject(self) -> Game | Objective:
        """The game, or else the problem."""
        return self.encoding.subject

    @property
    def space(self) -> Space:
        """The genomes to search among."""
        return self.encoding.space

    @functools.cached_property
    def score_sign(self) -> int:
        """The factor that makes a better score a higher one."""
        return score_sign(self.subject)

    @property
    def validate_every(self) -> int:
        """Generations between validations."""
        return self.validation.every

    @functools.cached_property
    def trainer(self) -> TrainerSettings:
        """What checks, sizes and builds the run's trainer."""
        if self.league is not None:
            trainer = self.league.around(self.algorithm, self.game)
        elif isinstance(self.algorithm, TrainerSettings):
            trainer = self.algorithm
        else:
            trainer = EvolutionSettings(self.algorithm)
        is_wrapped = self.game is not None and self._follows_observations
        return NormalisingSettings(trainer) if is_wrapped else trainer

    @property
    def _follows_observations(self) -> bool:
        if not isinstance(self.policy, FollowsObservations):
            return False
        if self.policy.follows_observations is not None:
            return self.policy.follows_observations
        is_raw = isinstance(self.game, Unscaled) and self.game.has_raw_observations
        is_needed = isinstance(self.algorithm, NeedsOneScale) and self.algorithm.needs_one_scale
        return is_raw and is_needed and self.league is None

    @functools.cached_property
    def genomes_per_generation(self) -> int:
        """`population`, unless the trainer decides that itself."""
        return self.trainer.genomes_per_generation(self)

    @functools.cached_property
    def unused_settings(self) -> dict[str, str]:
        """The keys that have no effect in this run, each with the reason."""
        where = " with this league" if self.league else ""
        trainer = f"{type(self.algorithm).__name__} has no use for it{where}"
        unused = dict.fromkeys(self.trainer.unused_settings(self), trainer)
        if self.problem:
            unused |= dict.fromkeys(_ONLY_FOR_GAMES, "it is for games, and this is a function")
            if self.problem.genes:
                unused["policy"] = "this function's genome is no network"
            elif self._follows_observations or (
                isinstance(self.policy, Normalising) and self.policy.needs_measuring
            ):
                unused["policy.normalise"] = "a function has no observations to measure"
            if not self.problem.uses_spread:
                unused["problem.spread"] = "random genomes come from the bounds or the network"
        else:
            unused |= dict.fromkeys(_ONLY_FOR_FUNCTIONS, "it is for a function, and this is a game")
            if self.stop.win_rate is not None and not _can_be_won(self.game):
                unused["stop.win_rate"] = "this game's state has no `won`"
        return unused

    def with_seed(self, seed: int) -> "Config":
        """Return the same config with another seed, which no check depends on."""
        config = copy.copy(self)
        vars(config)["seed"] = seed
        return config

    def __post_init__(self) -> None:
        if (self.game is None) == (self.problem is None):
            games = ", ".join(registry.built_in("game"))
            raise SettingError("game.name", f"give either a [problem], or one of {games}")
        self._settle_fitness_and_league()
        self._settle_policy()
        contracts.require_protocols(self)
        to_table(self)  # refuses settings that config.toml could not hold
        longest = _LONGEST_GENOME // 2 if self.precision == 64 else _LONGEST_GENOME
        if self.space.genes > longest:
            raise SettingError(
                "policy.hidden" if self.encoding.policy else "problem.genes",
                f"{self.space.genes:,} genes are over the limit of {longest:,} in a genome",
            )
        if self.problem and isinstance(self.space, NetworkPolicy) and self.space.temperature:
            raise UnusedSettingError("policy.temperature", "a function's network takes no actions")
        require_searchable(self.algorithm, self.space)
        if isinstance(self.algorithm, FitsProblem):
            vars(self)["algorithm"] = self.algorithm.suited_to(self.game, self.space)
        self.trainer.check(self)
        self._refuse_unused_settings()

    def _settle_fitness_and_league(self) -> None:
        if callable(self.fitness):
            vars(self)["fitness"] = Reference.to(self.fitness)
        if self.fitness is not None and not is_reference(self.fitness):
            raise SettingError("fitness", "give a function of the final state, as file.py:name")
        if self.league is None and is_two_player(self.game):
            vars(self)["league"] = registry.find("league", "self_play")()
        if self.league is not None:
            vars(self)["league"] = self.league.for_game(self.game)

    def _settle_policy(self) -> None:
        is_wanted = self.policy is Config.policy and not (self.problem and self.problem.genes)
        if is_wanted and isinstance(self.algorithm, HasOwnPolicy):
            vars(self)["policy"] = registry.find("policy", self.algorithm.own_policy)()

    def _refuse_unused_settings(self) -> None:
        for key, reason in self.unused_settings.items():
            if not _is_default(self, key):
                if [f"stop.{rule}" for rule in self.stop.rules] == [key]:
                    raise SettingError(key, f"{reason}, so set stop.generations")
                raise UnusedSettingError(key, reason)


def _is_default(owner: Any, dotted_key: str) -> bool:
    *tables, name = dotted_key.split(".")
    for table in tables:
        owner = vars(owner)[table]
    defaults = {field.name: field.default for field in dataclasses.fields(owner)}
    return bool(vars(owner)[name] == defaults[name])


def _can_be_won(game: Any) -> bool:
    contracts.check_types(game)
    return is_winnable(game)
