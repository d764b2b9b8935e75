"""The presets that can run here."""

import importlib.util
import tomllib

from jaxevo.presets import preset_texts

_EXTRAS = ("brax", "gymnax", "pgx")


def installed_presets() -> list[str]:
    """List the presets, but for those whose game is in a library that is not installed."""
    games = {name: tomllib.loads(text)["game"]["name"] for name, text in preset_texts().items()}
    missing = [extra for extra in _EXTRAS if not importlib.util.find_spec(extra)]
    return [name for name, game in games.items() if game not in missing]
