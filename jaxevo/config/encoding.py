"""All that gives a genome its meaning."""

import functools

from games_jax import Game, SettingError
from games_jax.component import Count, component, part, static
from games_jax.game import name_of
from jaxevo.config.objective import Objective
from jaxevo.evaluation.devices import Precision
from jaxevo.genomes import Space
from jaxevo.policies import Policy, PolicySettings, policy_for


@component
class Encoding:
    """What a champion keeps of a `Config`: a game with a policy, or a function's genome."""

    game: Game | None = part(default=None, kind="game")
    policy: Policy | PolicySettings | None = part(default=None, kind="policy")
    problem: Objective | None = part(default=None, kind="problem")
    max_episode_steps: Count | None = static(default=None)
    precision: Precision | None = static(default=None)

    @property
    def subject(self) -> Game | Objective:
        """The game, or else the problem."""
        subject = self.problem if self.game is None else self.game
        if subject is None:
            raise SettingError("game.name", "it is missing")
        return subject

    @functools.cached_property
    def space(self) -> Space:
        """The genomes: a policy's, or plain vectors."""
        if self.problem and self.problem.genes:
            return self.problem.vector()
        if self.policy is None:
            raise SettingError("policy.name", "it is missing")
        policy, game = policy_for(self.policy, self.subject), self.game
        sizes = policy.observation_size, policy.action_count
        if game is not None and sizes != (game.observation_size, game.action_count):
            raise SettingError(
                "policy",
                f"{name_of(game)} needs one with {game.observation_size} inputs and "
                f"{game.action_count} actions, not {sizes[0]} and {sizes[1]}",
            )
        return policy
