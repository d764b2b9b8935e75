"""The protocols that a policy must follow, and the optional ones that it may add."""

from typing import Any, Protocol, Self, runtime_checkable

from jax import Array

from games_jax import SettingError
from games_jax.actions import made_legal
from games_jax.contract import ContractError, missing_members, require_values


@runtime_checkable
class Policy(Protocol):
    """A `component` that defines how a genome maps observations to actions.

    Its methods are written for one individual, and the engine adds the batch.
    """

    @property
    def observation_size(self) -> int:
        """The length of the observations that the policy takes."""

    @property
    def action_count(self) -> int:
        """The number of discrete actions, or the length of a continuous action."""

    @property
    def genes(self) -> int:
        """The number of genes in a genome."""

    def init(self, key: Array) -> Array:
        """Return a randomly initialised genome, of shape [genes]."""

    def decode(self, genome: Array) -> Any:
        """Unpack a genome into the weights that `act` takes. This runs once an episode."""

    def blank_memory(self) -> Any:
        """Return the memory with which an episode starts: any pytree, or `()` for none."""

    def act(self, weights: Any, memory: Any, observation: Array) -> tuple[Array, Any]:
        """Return the action for one observation, and the memory for the next step."""


@runtime_checkable
class PolicySettings(Protocol):
    """Settings from which a policy is built once the game's observations and actions are known."""

    def build(self, game: Any) -> Policy:
        """Return the policy for `game`, or raise `SettingError` if the settings do not fit it."""


@runtime_checkable
class Normalising(Protocol):
    """Policy settings that can normalise observations by statistics measured before training."""

    @property
    def needs_measuring(self) -> bool:
        """Whether the run still has to measure the observations' means and standard deviations."""

    def measured(self, centres: tuple[float, ...], scales: tuple[float, ...]) -> Self:
        """Return the settings with the measured means (`centres`) and deviations (`scales`)."""


@runtime_checkable
class FollowsObservations(Protocol):
    """Policy settings that can normalise observations by running statistics.

    The policy that they build must follow `FoldsScales`.
    """

    @property
    def follows_observations(self) -> bool | None:
        """Whether to use running statistics, or None to let the run decide."""


@runtime_checkable
class FoldsScales(Protocol):
    """A policy that can fold the normalisation of observations into a genome's weights."""

    def for_raw_observations(self, genome: Array, centres: Array, scales: Array) -> Array:
        """Return a genome that acts on `x` as `genome` acts on `(x - centres) / scales`."""


@runtime_checkable
class ChoosesAmongLegal(Protocol):
    """A policy that can take a mask of legal actions into account.

    If any other policy chooses an illegal action, the first legal action is played instead.
    """

    def act_among(
        self, weights: Any, memory: Any, observation: Array, legal: Array | None
    ) -> tuple[Array, Any]:
        """Return the best legal action and the next memory.

        `legal` has a boolean for each action, or is None if all actions are legal.
        """


@runtime_checkable
class TraitMemory(Protocol):
    """A policy's memory that reports traits of its own when the episode ends."""

    @property
    def traits(self) -> dict[str, Array]:
        """Named arrays, which are added to the game's traits."""


@runtime_checkable
class Inspectable(Protocol):
    """A layered policy whose activations the viewer can display."""

    def activations(self, weights: Any, memory: Any, observation: Array) -> list[Array]:
        """Return the activations of each layer after the inputs."""


@runtime_checkable
class InspectableGraph(Protocol):
    """A policy with a graph genome, such as a `NEATNetwork`, whose nodes the viewer can display."""

    def node_values(self, weights: Any, memory: Any, observation: Array) -> Array:
        """Return the value of each node: the inputs, the outputs and then the hidden neurons."""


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
    """Return the policy for a game, building it first if `policy` is a `PolicySettings`.

    Raises:
        SettingError: The settings do not fit the game, or the result is not a `Policy`.
    """
    built = policy.build(game) if isinstance(policy, PolicySettings) else policy
    if not isinstance(built, Policy):
        lacking = ", ".join(missing_members(built, Policy))
        raise SettingError("policy.name", f"{type(built).__name__} lacks {lacking}")
    try:
        require_values(built, Policy)
    except ContractError as error:
        raise SettingError("policy.name", f"{type(built).__name__}'s {error}") from None
    return built
