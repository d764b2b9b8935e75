"""What the engine needs from a policy, and what else a policy may offer."""

from typing import Any, Protocol, Self, runtime_checkable

from jax import Array

from games_jax import SettingError
from games_jax.actions import made_legal
from games_jax.contract import ContractError, missing_members, require_values


@runtime_checkable
class Policy(Protocol):
    """One individual's way of choosing actions, as a `component`."""

    @property
    def observation_size(self) -> int:
        """Length of the observations that it takes."""

    @property
    def action_count(self) -> int:
        """Its actions are the integers below this, or vectors of this length."""

    @property
    def genes(self) -> int:
        """Length of a genome."""

    def init(self, key: Array) -> Array:
        """Return a random genome."""

    def decode(self, genome: Array) -> Any:
        """Unpack a genome into the weights that `act` takes. This runs once an episode."""

    def blank_memory(self) -> Any:
        """Return the memory with which an episode starts: any pytree, `()` for none."""

    def act(self, weights: Any, memory: Any, observation: Array) -> tuple[Array, Any]:
        """Return an action and the next memory."""


@runtime_checkable
class PolicySettings(Protocol):
    """A policy that has yet to learn the sizes of its game."""

    def build(self, game: Any) -> Policy:
        """Return the policy for `game`, or raise `SettingError`."""


@runtime_checkable
class Normalising(Protocol):
    """Settings for a policy that may take its observations on one scale."""

    @property
    def needs_measuring(self) -> bool:
        """Whether it wants the observations' means and deviations, and has none yet."""

    def measured(self, centres: tuple[float, ...], scales: tuple[float, ...]) -> Self:
        """Return the settings with those."""


@runtime_checkable
class FollowsObservations(Protocol):
    """Settings for a policy that `FoldsScales`, whose scales may follow the run."""

    @property
    def follows_observations(self) -> bool | None:
        """Whether they do, or None to leave that to the run."""


@runtime_checkable
class FoldsScales(Protocol):
    """A policy whose genome can take the normalising of observations into its weights."""

    def for_raw_observations(self, genome: Array, centres: Array, scales: Array) -> Array:
        """Return the genome that acts on x as this one does on (x - centres) / scales."""


@runtime_checkable
class ChoosesAmongLegal(Protocol):
    """A policy that can take its best legal action. Any other's illegal one becomes the first."""

    def act_among(
        self, weights: Any, memory: Any, observation: Array, legal: Array | None
    ) -> tuple[Array, Any]:
        """As `act`, given a boolean for each action, or None if all are legal."""


@runtime_checkable
class TraitMemory(Protocol):
    """A policy's memory that has figures to report, when its episode ends."""

    @property
    def traits(self) -> dict[str, Array]:
        """Named arrays, which join the game's traits."""


@runtime_checkable
class Inspectable(Protocol):
    """A policy whose layers the viewer can light up."""

    def activations(self, weights: Any, memory: Any, observation: Array) -> list[Array]:
        """Return the values of each layer after the inputs."""


@runtime_checkable
class InspectableGraph(Protocol):
    """A policy that is a `GraphSpace`, whose nodes the viewer can light up."""

    def node_values(self, weights: Any, memory: Any, observation: Array) -> Array:
        """Return the value of each node."""


def act_legally(
    policy: Policy, weights: Any, memory: Any, observation: Array, legal: Array | None
) -> tuple[Array, Any]:
    """Return a policy's action and its next memory. With a mask, the action is always legal."""
    if legal is not None and isinstance(policy, ChoosesAmongLegal):
        action, memory = policy.act_among(weights, memory, observation, legal)
    else:
        action, memory = policy.act(weights, memory, observation)
    return made_legal(action, legal), memory


def policy_for(policy: Policy | PolicySettings, game: object) -> Policy:
    """Return the policy that plays a game, or raise `SettingError` if it does not fit."""
    built = policy.build(game) if isinstance(policy, PolicySettings) else policy
    if not isinstance(built, Policy):
        lacking = ", ".join(missing_members(built, Policy))
        raise SettingError("policy.name", f"{type(built).__name__} lacks {lacking}")
    try:
        require_values(built, Policy)
    except ContractError as error:
        raise SettingError("policy.name", f"{type(built).__name__}'s {error}") from None
    return built
