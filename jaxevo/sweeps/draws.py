"""The distributions of random search."""

import math
import random
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxevo.errors import JaxevoError, suggestion

KINDS = ("uniform", "log_uniform", "choice")


class Distribution(NamedTuple):
    """A `choice` among values, or a range whose ends are the two values."""

    kind: str
    values: list[Any]

    @staticmethod
    def read(key: str, kind: str, values: Any) -> "Distribution":
        """Check one entry of the [random] table."""
        if kind not in KINDS:
            example = '"algorithm.mutation.scale" = { log_uniform = [0.01, 1] }'
            name = ".".join(filter(None, (key, kind)))
            raise JaxevoError(f"random.{name}: write it as in {example}. {suggestion(kind, KINDS)}")
        values = list_of(f"random.{key}.{kind}", values)
        are_numbers = all(type(end) in (int, float) and math.isfinite(end) for end in values)
        is_range = are_numbers and len(values) == 2 and values[0] < values[1]
        if kind != "choice" and not is_range:
            raise JaxevoError(f"random.{key}.{kind}: give [low, high], with low below high.")
        if kind == "log_uniform" and values[0] <= 0:
            raise JaxevoError(f"random.{key}.{kind}: low must be above 0.")
        return Distribution(kind, values)

    def draw(self, stream: str, count: int, *, whole: bool) -> list[Any]:
        """Return the first values of a named stream, which no version of Python changes."""
        source = random.Random(stream)
        return [self._at(source.random(), whole) for _ in range(count)]

    def _at(self, share: float, whole: bool) -> Any:
        if self.kind == "choice":
            return self.values[int(share * len(self.values))]
        low, high = self.values
        top = high + whole  # so that rounding down gives `high` its share
        value = low + share * (top - low) if self.kind == "uniform" else low * (top / low) ** share
        return min(max(math.floor(value) if whole else float(f"{value:.6g}"), low), high)


def list_of(key: str, values: Any) -> list[Any]:
    """Return a sweep's list of values. From Python it may be a range or an array."""
    values = values.tolist() if isinstance(values, np.ndarray | jax.Array) else values
    if not isinstance(values, list | tuple | range) or not values:
        raise JaxevoError(f"{key}: give a list of one or more values, not {values!r}.")
    return list(values)
