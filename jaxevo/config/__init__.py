"""A run's settings: the `Config`, its checks, and its TOML."""

from jaxevo.config.config import Config, Stop, Validation
from jaxevo.config.encoding import Encoding
from jaxevo.config.files import load_config

__all__ = ["Config", "Encoding", "Stop", "Validation", "load_config"]
