"""How many trials there is room for at once."""

from jaxevo.config import Config
from jaxevo.evaluation import Layout
from jaxevo.evaluation.devices import memory_of
from jaxevo.policies.policy import Normalising
from jaxevo.sweeps.spec import MOST_SIDE_BY_SIDE
from jaxevo.trainers.trainer import SharesLanes
from jaxevo.training.preparing import Devices

# Breeding holds a few populations at once, and a run also has its history and its log.
_COPIES_IN_MEMORY = 6
_GENOMES_BESIDE_POPULATION = 16
_EPISODES_THAT_FILL_A_GPU = 2**18


def trials_that_fit(config: Config, devices: Devices) -> int:
    """Return how many such trials the memory holds at once: at least one."""
    try:
        each = config.trainer.working_bytes(config)
    except Exception:  # a fault in a user's part, which each trial will meet as its own failure
        return 1
    each += _GENOMES_BESIDE_POPULATION * 4 * config.space.genes
    return max(memory_of(devices) // (_COPIES_IN_MEMORY * each), 1)


def choose_width(config: Config, trials: int, devices: Devices, wish: int | None) -> int:
    """Return how many of a group's trials step together on a device.

    A core is filled by one trial, which then rounds exactly as it does when trained alone.
    """
    shares_lanes = isinstance(config.trainer, SharesLanes) and config.trainer.shares_lanes
    # Each seed would measure other scales, which are compiled in.
    is_measured = isinstance(config.policy, Normalising) and config.policy.needs_measuring
    is_one_core = wish is None and Layout(devices).is_cpu
    if is_measured or is_one_core or len(devices) > 1 or not shares_lanes:
        return 1
    filling = max(_EPISODES_THAT_FILL_A_GPU // (config.genomes_per_generation * config.episodes), 1)
    return min(wish or filling, MOST_SIDE_BY_SIDE, trials, trials_that_fit(config, devices))
