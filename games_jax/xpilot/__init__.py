"""XPilot: spaceships that thrust, turn and shoot, by the rules of version 4.5.5."""

from games_jax.xpilot.game import XPilot, XPilotDuel
from games_jax.xpilot.maps import Map, read_map
from games_jax.xpilot.state import XPilotState

__all__ = ["Map", "XPilot", "XPilotDuel", "XPilotState", "read_map"]
