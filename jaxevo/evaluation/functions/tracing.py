"""Tracing a user's function, and making sure that the trace gives what plain calls give."""

import collections
import dataclasses
import functools
from collections.abc import Hashable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend import core

from games_jax import random
from games_jax.component import static
from games_jax.contract import is_about_tracers
from games_jax.native import equations_of
from jaxevo.errors import JaxevoError
from jaxevo.evaluation.devices import Precision, computing_in, current_precision
from jaxevo.evaluation.functions.calling import GenomeFunction
from jaxevo.evaluation.functions.purity import Untraceable, watching_trace_of
from jaxevo.evaluation.means import mean
from jaxevo.genomes import Bounds, Space, random_genomes
from jaxevo.genomes.kinds import REAL
from jaxevo.genomes.mixed import Mixed
from jaxevo.user_code.checksums import checksum_of_object, digest

_GENOMES_AT_ONCE, _SMALLEST_BLOCK, _MOST_BLOCKS = 1024, 16, 32
_PROBE_SCALES = (1.0, 0.5, 0.1)
_SMALLEST_DIFFERENCE_KEPT = 1e-5  # as a share of that between the probes' values
_LARGE_NUMBER = 1000
_MOST_REMEMBERED = 64
_found_faithful: collections.deque[Hashable] = collections.deque(maxlen=_MOST_REMEMBERED)


class MustBeExact(Untraceable):
    """It computes with NumPy or plain Python, in a way that a few probes cannot vouch for.

    Compiled, constraints could pass a genome on their edge, and whole numbers could overflow.
    """


@dataclasses.dataclass(frozen=True)
class _Operations:
    """A trace without its constants. Two are equal if they compile to the same program."""

    identity: Hashable
    jaxpr: core.Jaxpr = dataclasses.field(compare=False, repr=False)
    results: Any = dataclasses.field(repr=False)  # their tree structure
    precision: Precision

    def reads(self, argument: int) -> bool:
        """Tell whether any operation reads the key (0) or the genome (1)."""
        read = [variable for equation in self.jaxpr.eqns for variable in equation.invars]
        return any(one is self.jaxpr.invars[argument] for one in (*read, *self.jaxpr.outvars))

    @property
    def has_large_numbers(self) -> bool:
        """Whether it adds or subtracts one beside which float32 would lose small differences."""
        sums = (one for one in equations_of(self.jaxpr) if one.primitive.name in ("add", "sub"))
        terms = (term for one in sums for term in one.invars if isinstance(term, core.Literal))
        return any(np.any(abs(np.asarray(term.val, float)) >= _LARGE_NUMBER) for term in terms)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class TracedFunction:
    """A function as it was when it was traced. The arrays that it reads are arguments."""

    constants: list[Any]
    operations: _Operations = static()

    @property
    def precision(self) -> Precision:
        """The bits of its genes and values."""
        return self.operations.precision

    @property
    def reads_key(self) -> bool:
        """Whether it has any chance in it."""
        return self.operations.reads(0)

    def __call__(self, key: Array, genome: Array) -> tuple[Array, dict[str, Array]]:
        results = jax.core.eval_jaxpr(self.operations.jaxpr, self.constants, key, genome)
        return jax.tree.unflatten(self.operations.results, [jnp.asarray(r, float) for r in results])

    def values(
        self, keys: Array, genomes: Array, count: Array | None
    ) -> tuple[Array, dict[str, Array], Array]:
        jobs = keys.ravel(), jnp.repeat(genomes, keys.shape[1], axis=0)
        if count is None:
            results = lax.map(lambda job: self(*job), jobs, batch_size=_GENOMES_AT_ONCE)
        else:
            results = self._first_of(jobs, count * keys.shape[1])
        value, traits = jax.tree.map(lambda column: column.reshape(keys.shape), results)
        return value, traits, jnp.int32(len(keys) if count is None else count) * keys.shape[1]

    def _first_of(self, jobs: tuple[Array, Array], count: Array) -> Any:
        """Work through as many blocks as hold so many jobs."""
        size = min(
            max(len(jobs[0]) // _MOST_BLOCKS, _SMALLEST_BLOCK), _GENOMES_AT_ONCE, len(jobs[0])
        )

        def add(block: Array, results: Any) -> Any:
            own = jax.vmap(self)(
                *(lax.dynamic_slice_in_dim(one, block * size, size) for one in jobs)
            )
            write = functools.partial(
                lax.dynamic_update_slice_in_dim, start_index=block * size, axis=0
            )
            return jax.tree.map(write, results, own)

        blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(jax.vmap(self), *jobs))
        return lax.fori_loop(0, -(-count // size), add, blank)

    def mean_value(self, keys: Array, genome: Array) -> tuple[Array, Array]:
        keys = keys if self.reads_key else keys[:1]
        values = lax.map(lambda key: self(key, genome)[0], keys, batch_size=_GENOMES_AT_ONCE)
        return mean(values), jnp.int32(len(keys))


def faithful_trace(
    function: GenomeFunction, space: Space, precision: Precision | None
) -> TracedFunction:
    """Trace a function in this precision, or else in the least that keeps what it computes.

    Raises:
        Untraceable: JAX cannot trace it, or its trace gives something else than it does.
    """
    try:
        traced = _trace(function, space, precision or current_precision())
    except Untraceable as reason:
        if reason.__cause__ is None or is_about_tracers(reason.__cause__):
            raise
        untraceable = reason
    else:
        return _verified(function, space, precision, traced)
    _probe_plainly(function, space)  # raises the error again, if it is the function's own
    raise untraceable


def _probe_plainly(function: GenomeFunction, space: Space) -> None:
    with computing_in(64):
        genome = np.array(_probe_genomes(space)[0])
    function(np.zeros(2, np.uint32), genome)


def _verified(
    function: GenomeFunction, space: Space, precision: Precision | None, traced: TracedFunction
) -> TracedFunction:
    code = tuple(checksum_of_object(part) for part in function.call if part)
    verdict = traced.operations.identity, _digest_of(traced.constants), code, precision, repr(space)
    if verdict in _found_faithful:
        return traced
    probes = _Probes(function, space)
    has_whole_numbers = isinstance(space, Mixed) and space.gene_kind != REAL
    if probes.has_numpy_part and (function.call.constraints or has_whole_numbers):
        raise MustBeExact
    if (
        precision is None
        and traced.precision == 32
        and probes.are_numpys
        and not probes.are_kept_by(traced)
    ):
        return faithful_trace(function, space, 64)
    probes.require_same_results(traced)
    _found_faithful.append(verdict)
    return traced


def _trace(function: GenomeFunction, space: Space, precision: Precision) -> TracedFunction:
    with computing_in(precision):
        arguments = (
            jax.eval_shape(jax.random.key, 0),
            jax.ShapeDtypeStruct((space.genes,), _float()),
        )
        with watching_trace_of(*filter(None, function.call)):
            first = _trace_once(function, arguments, precision)
        second = _trace_once(function, arguments, precision)
    is_same_text = str(first.operations.jaxpr) == str(second.operations.jaxpr)
    is_repeatable = is_same_text and _digest_of(first.constants) == _digest_of(second.constants)
    if not is_repeatable:
        raise Untraceable("it draws random numbers of its own, or keeps a state")
    if not first.operations.reads(1):
        raise Untraceable("its trace does not read the genome")
    return first


def _float() -> np.dtype:
    return jax.dtypes.canonicalize_dtype(float)


def _trace_once(
    function: GenomeFunction, arguments: tuple[Any, Any], precision: Precision
) -> TracedFunction:
    try:  # through a new lambda, since JAX would answer from its cache
        closed, shapes = jax.make_jaxpr(lambda *both: function(*both), return_shape=True)(
            *arguments
        )
    except JaxevoError:
        raise
    except Exception as error:
        raise Untraceable(type(error).__name__) from error
    constants = [_on_any_device(jnp.asarray(constant)) for constant in closed.consts]
    if any("callback" in equation.primitive.name for equation in equations_of(closed.jaxpr)):
        identity: Hashable = object()  # the program's text would not show what is called
    else:
        alone = jax.jit(functools.partial(jax.core.eval_jaxpr, closed.jaxpr))
        identity = digest([alone.lower(constants, *arguments).as_text()])
    operations = _Operations(identity, closed.jaxpr, jax.tree.structure(shapes), precision)
    return TracedFunction(constants, operations)


def _on_any_device(array: Array) -> Array:
    """A program for one device refuses an array that the user has committed to another."""
    return jnp.asarray(jax.device_get(array)) if array.committed else array


def _digest_of(constants: list[Any]) -> str:
    return digest(np.asarray(array).tobytes() for array in random.without_keys(constants))


class _Probes:
    """A few random genomes, and what plain calls return for them."""

    def __init__(self, function: GenomeFunction, space: Space) -> None:
        self._function = function
        with computing_in(64):
            drawn = np.asarray(_probe_genomes(space))
        self._genomes = list(drawn)
        try:
            returned, limits = function.unchecked(jax.random.key(0), self._genomes[0].copy())
            self._plain = [function.result(returned, limits, drawn.dtype)]
        except Exception:  # it needs JAX's arrays; or it will raise this again
            self.are_numpys = self.has_numpy_part = False
            return
        parts = jax.tree.leaves(returned)[:1] + jax.tree.leaves(limits)
        self.are_numpys = not isinstance(parts[0], jax.Array)
        self.has_numpy_part = not all(isinstance(part, jax.Array) for part in parts)
        if self.are_numpys:
            self._plain += [function(jax.random.key(0), one.copy()) for one in self._genomes[1:]]

    def are_kept_by(self, traced: TracedFunction) -> bool:
        """Tell whether a trace is precise enough for a function that computes with NumPy."""
        with np.errstate(all="ignore"):
            narrow = self._function(jax.random.key(0), self._genomes[0].astype(np.float32))[0]
            if isinstance(narrow, float) or traced.operations.has_large_numbers:
                return False
            plain, ours = _table(self._plain)[:, 0], _table(self._through(traced))[:, 0]
            spread = np.ptp(plain[np.isfinite(plain)]) if np.isfinite(plain).any() else 0
        return np.allclose(ours, plain, 0, _SMALLEST_DIFFERENCE_KEPT * spread, equal_nan=True)

    def require_same_results(self, traced: TracedFunction) -> None:
        """Raise `Untraceable` unless a trace gives what the function does, but for rounding."""
        if self.are_numpys:
            plain = _table(self._plain)
        else:
            with computing_in(traced.precision):
                arrays = [jnp.asarray(genome, float) for genome in self._genomes]
                plain = _table([self._function(jax.random.key(0), genome) for genome in arrays])
        ours = _table(self._through(traced))
        size = np.max(abs(plain), axis=0, where=np.isfinite(plain), initial=0)
        is_same = ours.shape == plain.shape and np.isclose(ours, plain, 0, 1e-3 * size, True).all()
        if not is_same:
            raise Untraceable("its trace gives other values than plain calls do")

    def _through(self, traced: TracedFunction) -> list[Any]:
        # Operation by operation, as in a plain call: a chaotic function would show any fusing.
        with computing_in(traced.precision):
            return [traced(jax.random.key(0), jnp.asarray(one, float)) for one in self._genomes]


def _table(results: list[Any]) -> np.ndarray:
    return np.array([jax.tree.leaves(result) for result in results], np.float64)


@jax.jit
def _probe_genomes(space: Space) -> Array:
    """Draw genomes of several sizes, since long random ones all have much the same value."""
    bounds, scales = Bounds.of(space), jnp.array(_PROBE_SCALES)[:, None]
    drawn = random_genomes(jax.random.key(0), space, len(scales))
    return bounds.from_unit(scales * bounds.to_unit(drawn))
