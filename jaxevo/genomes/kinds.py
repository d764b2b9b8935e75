"""The kinds of gene that a function's genome can have, and the values that they stand for.

To an algorithm, every gene with a range runs from -1 to 1. A gene with so many values has that
range cut into as many equal cells.
"""

import math
from collections.abc import KeysView, ValuesView
from typing import Annotated, Any, ClassVar, TypeAlias

import msgspec
import numpy as np
from msgspec import Meta
from msgspec.structs import force_setattr

from games_jax.component import SettingError, as_plain
from jaxevo.genomes.bounds import rounded_inward

REAL, INTEGER, DISCRETE, PERMUTATION = "real", "integer", "discrete", "permutation"
Size = Annotated[int, Meta(ge=1, le=2**22)]  # so that float32 tells the cells apart


def cell_of(genes: Any, cells: int) -> Any:
    """Return the number of the cell that each gene lies in. They are NumPy's or JAX's."""
    return ((genes + 1) * (cells / 2)).astype(int).clip(0, cells - 1)


def middle_of(cell: Any, cells: int) -> Any:
    """Return the gene in the middle of each cell."""
    return (2 * cell + 1) * (1 / cells) - 1


def ranks_of(genes: Any) -> Any:
    """Return the permutation that genes stand for, along the last axis. Any genes stand for one."""
    xp = genes.__array_namespace__()
    return xp.argsort(xp.argsort(genes, stable=True))


class _Kind(
    msgspec.Struct,
    frozen=True,
    tag_field="kind",
    kw_only=True,
    omit_defaults=True,
    forbid_unknown_fields=True,
):
    """`name` is its key, if it is in a dict."""

    name: str = ""

    def _settle(self, key: str, expected: Any, value: Any = None) -> Any:
        value = as_plain(msgspec.structs.asdict(self)[key] if value is None else value)
        try:
            force_setattr(self, key, value := msgspec.convert(value, expected, strict=False))
        except msgspec.ValidationError as error:
            problem = f"{value!r} is not valid: {str(error).replace('`', '').lower()}"
            raise SettingError(f"{type(self).__name__}'s {key}", problem) from None
        return value

    def _settle_shape(self, shape: Any) -> None:
        self._settle("shape", tuple[Size, ...], np.ravel(shape).tolist())


class Real(_Kind, frozen=True, tag="real"):
    """A real number, or an array of them, with optional bounds.

    Attributes:
        low: The lower bound, or None for no lower bound.
        high: The upper bound, or None for no upper bound.
        log: Whether to search on a logarithmic scale, so that each factor of ten gets the same
            attention. The bounds must then be positive.
        shape: The shape of the array. By default, the gene is a single number.

    >>> Real(1, 100, log=True).values(np.array([-1.0, 0, 1])).round(6).tolist()
    [1.0, 10.0, 100.0]
    """

    gene_kind: ClassVar[str] = REAL

    low: float | None = None
    high: float | None = None
    log: bool = False
    shape: int | tuple[int, ...] = ()

    def __post_init__(self) -> None:
        self._settle_shape(self.shape)
        self._settle("log", bool)
        if np.ndim(self.low) or np.ndim(self.high):  # type: ignore[arg-type]
            raise SettingError(
                "Real's ends", "each is one number. For several, give a dict of Reals"
            )
        for key, endless in (("low", -math.inf), ("high", math.inf)):
            end = self._settle(key, float | None)
            if end == endless:
                force_setattr(self, key, None)
            elif end is not None and not abs(end) <= 1e38:
                raise SettingError(f"Real's {key}", f"{end} is not between -1e38 and 1e38")
            elif end is not None and self.log and end <= 0:
                raise SettingError(
                    f"Real's {key}", f"a log scale needs it above 0, and it is {end}"
                )
        if self.low is not None and self.high is not None and self.low > self.high:
            raise SettingError("Real's low", f"{self.low} is above its high, {self.high}")

    @property
    def is_bounded(self) -> bool:
        """Whether it has both ends."""
        return self.low is not None and self.high is not None

    def values(self, genes: Any) -> Any:
        """Return what genes stand for. With one end, a gene is the root of the distance from it."""
        low, high = (math.log(end) if end and self.log else end for end in (self.low, self.high))
        if low is not None and high is not None:
            genes = (1 - genes) * (low / 2) + (1 + genes) * (high / 2)
        elif low is not None:
            genes = low + genes**2
        elif high is not None:
            genes = high - genes**2
        xp = genes.__array_namespace__()
        ends = -np.inf if self.low is None else self.low, np.inf if self.high is None else self.high
        low_end, high_end = rounded_inward(np.array(ends[0]), np.array(ends[1]), genes.dtype)
        return xp.clip(xp.exp(genes) if self.log else genes, low_end, high_end)


class Integer(_Kind, frozen=True, tag="integer"):
    """An integer, or an array of them, within a range.

    Attributes:
        low: The lowest value, inclusive.
        high: The highest value, inclusive.
        shape: The shape of the array. By default, the gene is a single number.

    >>> Integer(3, 5).values(np.array([-1.0, 0, 1])).tolist()
    [3, 4, 5]
    """

    gene_kind: ClassVar[str] = INTEGER

    low: int
    high: int
    shape: int | tuple[int, ...] = ()

    def __post_init__(self) -> None:
        self._settle_shape(self.shape)
        for key in ("low", "high"):
            self._settle(key, Annotated[int, Meta(gt=-(2**31), lt=2**31)])
        if not 1 <= self.cells <= 2**22:
            problem = "it must be from low to 2^22 above that. For more, round a Real"
            raise SettingError("Integer's high", problem)

    @property
    def cells(self) -> int:
        """How many values each has."""
        return self.high - self.low + 1

    def values(self, genes: Any) -> Any:
        """Return what genes stand for."""
        return self.low + cell_of(genes, self.cells)


class _Row(_Kind, frozen=True):
    size: int

    def __post_init__(self) -> None:
        self._settle("size", Size)

    @property
    def shape(self) -> tuple[int, ...]:
        """The array's."""
        return (self.size,)


class Bits(_Row, frozen=True, tag="bits"):
    """A bit string, which the fitness function receives as an array of `size` booleans."""

    gene_kind: ClassVar[str] = DISCRETE
    cells: ClassVar[int] = 2

    def values(self, genes: Any) -> Any:
        """Return what genes stand for."""
        return genes >= 0


class Choice(_Kind, frozen=True, tag="choice"):
    """A categorical gene: one of several options that have no order.

    Attributes:
        options: The values to choose from, which are numbers, strings or booleans.
        shape: The shape of an array of such choices. By default, the gene is a single choice.

    >>> Choice(["tin", "zinc"]).values(np.array([0.5, -0.5])).tolist()
    ['zinc', 'tin']
    """

    gene_kind: ClassVar[str] = DISCRETE

    options: Any
    shape: int | tuple[int, ...] = ()

    def __post_init__(self) -> None:
        self._settle_shape(self.shape)
        is_lazy = isinstance(self.options, range | KeysView | ValuesView)
        listed = list(self.options) if is_lazy else None
        self._settle("options", Annotated[tuple[Any, ...], Meta(min_length=1)], listed)
        if not all(isinstance(option, int | float | str) for option in self.options):
            raise SettingError(
                "Choice's options",
                "a run folder can hold only numbers, texts and booleans. Give names, and look "
                "them up in the function",
            )

    @property
    def cells(self) -> int:
        """How many values each has."""
        return len(self.options)

    def values(self, genes: Any) -> Any:
        """Return what genes stand for. Options of several types each keep their own."""
        is_of_one_type = len(set(map(type, self.options))) == 1
        options = np.array(self.options, None if is_of_one_type else object)
        if not isinstance(genes, np.ndarray) and not is_of_one_type:
            options = np.array(self.options)
        return genes.__array_namespace__().asarray(options)[cell_of(genes, self.cells)]


class Permutation(_Row, frozen=True, tag="permutation"):
    """A permutation of the integers from 0 to `size` - 1, as an array."""

    gene_kind: ClassVar[str] = PERMUTATION

    @property
    def cells(self) -> int:
        """How many values each has."""
        return self.size

    def values(self, genes: Any) -> Any:
        """Return what genes stand for."""
        return ranks_of(genes)


Kind: TypeAlias = Real | Integer | Bits | Choice | Permutation


def has_kinds(genome: Any) -> bool:
    """Tell whether a genome is described by kinds, or is meant to be."""
    if isinstance(genome, dict | list | tuple):
        return any(map(has_kinds, genome.values() if isinstance(genome, dict) else genome))
    return isinstance(genome, _Kind)


def kinds_from(genome: Any) -> tuple[Kind, ...]:
    """Read one kind or a dict of them, as objects or as tables, or a list of named ones."""
    plain = msgspec.to_builtins(genome, enc_hook=as_plain)
    if isinstance(plain, dict):
        named = {"": plain} if isinstance(plain.get("kind"), str) else plain
    else:
        listed = plain if isinstance(plain, list | tuple) else []
        named = {one.get("name", ""): one for one in listed if isinstance(one, dict)}
        named = named if len(named) == len(listed) else {}
    if not named:
        raise ValueError("give a Real, Integer, Bits, Choice or Permutation, or a dict of those")
    kinds = []
    for name, table in named.items():
        if not (isinstance(name, str) and isinstance(table, dict) and "kind" in table):
            raise ValueError(
                f"{name!r} must be a name for a Real, Integer, Bits, Choice or Permutation"
            )
        try:
            kinds.append(msgspec.convert(table | {"name": name}, Kind))
        except msgspec.ValidationError as error:
            raise ValueError(f"{name}: {error}".removeprefix(": ").replace("`", "")) from None
    return tuple(kinds)
