"""The presets: the config files in this folder. Each opens with a line that describes it."""

from importlib import resources


def preset_texts() -> dict[str, str]:
    """Return each preset's TOML, by name."""
    files = [file for file in resources.files(__name__).iterdir() if file.name.endswith(".toml")]
    return dict(
        sorted((file.name.removesuffix(".toml"), file.read_text("utf-8")) for file in files)
    )
