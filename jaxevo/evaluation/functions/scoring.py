"""Scoring genomes by plain calls of a function, and remembering what need not be called again."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from jaxevo.errors import JaxevoError, suggestion
from jaxevo.evaluation.functions.calling import GenomeFunction, Result
from jaxevo.evaluation.functions.purity import state_of_generators
from jaxevo.evaluation.functions.workers import Pool

_BUILT_IN_TRAITS = ("fitness", "score")
Figures = list[float]  # a value, and the traits that the algorithm needs


class Knowledge(NamedTuple):
    """What a run has found out about its function. A checkpoint keeps it.

    Attributes:
        has_chance: Whether one genome may give different values. None until that is known.
        figures: For a function that takes no key and has no chance, by a genome's bytes: those of
            the best so far, and then those of the last generation.
    """

    has_chance: bool | None = None
    figures: dict[bytes, Figures] = {}  # noqa: RUF012


class Scorer:
    """One run's calls of a function.

    Attributes:
        known: What they have shown.
        pool: The workers that make them, if any.
        after_each_call: May raise an interrupt that the function has swallowed.
    """

    def __init__(
        self, function: GenomeFunction, trait_names: tuple[str, ...], is_batched: bool
    ) -> None:
        self.function, self._is_batched = function, is_batched
        self.trait_names = tuple(name for name in trait_names if name not in _BUILT_IN_TRAITS)
        self._built_in_names = {*trait_names} & {*_BUILT_IN_TRAITS}
        self.pool: Pool | None = None
        self.after_each_call: Callable[[], None] = lambda: None
        self.go_on_from(Knowledge())

    def go_on_from(self, known: Knowledge, spare_calls: float = np.inf) -> None:
        """Keep nothing that a checkpoint does not, so that a resumed run makes the same calls."""
        self.known, self._spare_calls = known, spare_calls
        self._latest_values: dict[bytes, float] = {}

    def score(self, results: np.ndarray, keys: np.ndarray, genomes: np.ndarray, count: Any) -> None:
        """Fill in the value, traits and calls made of each genome on each of its keys."""
        count, episodes = int(count), keys.shape[1]
        names = [genome.tobytes() for genome in genomes[:count]]
        results[..., -1] = 0
        if self.function.takes_key or self.known.has_chance:
            repeated = np.repeat(genomes[:count], episodes, axis=0)
            figures = self._figures(keys[:count].reshape(len(repeated), -1), repeated)
            results[:count, :, :-1], results[:count, :, -1] = (
                np.reshape(figures, (count, episodes, -1)),
                1,
            )
            self._latest_values = dict(zip(names, results[:count, 0, 0].tolist(), strict=True))
            return
        known = self.known.figures
        new = {name: row for row, name in enumerate(names) if name not in known}
        rows = list(new.values())
        fresh, has_chance = self._watching_for_chance(keys[rows, 0], genomes[rows])
        at_hand = known | dict(zip(new, fresh, strict=True))
        latest = [at_hand[name] for name in names]
        results[:count, :, :-1], results[rows, 0, -1] = np.array(latest)[:, None], 1

        leader = names[self._best_of(results[:count, 0, 0])]
        rivals = [*itertools.islice(known, 1), leader]
        best = rivals[self._best_of(np.array([at_hand[name][0] for name in rivals]))]
        kept = {best: at_hand[best]} | dict(zip(names, latest, strict=True))
        self.known = Knowledge(has_chance, {} if has_chance else kept)

    def validate(self, results: np.ndarray, keys: np.ndarray, genome: np.ndarray) -> None:
        """Fill in a genome's mean value, and the number of calls.

        A run's first such genome is always scored again: nothing else shows a simulator's chance.
        """
        name, has_chance = genome.tobytes(), self.known.has_chance
        remembered = self.known.figures.get(name)
        if remembered and has_chance is not None:
            results[:] = remembered[0], 0
            return
        values = self._values(keys[:1], genome)
        in_training = remembered[0] if remembered else self._latest_values.get(name, values[0])
        is_in_doubt = has_chance is None and self.function.takes_key
        if has_chance or is_in_doubt or _differ(in_training, values[0]):
            # A budget keeps no calls back for the chance of a function that takes no key.
            more = int(np.clip(self._spare_calls, 0, len(keys) - 1))
            values += self._values(keys[1 : 1 + more], genome)
            self.known = Knowledge(has_chance or _differ(in_training, *values))
        elif remembered:
            self.known = self.known._replace(has_chance=False)
        results[:] = np.mean(values) if _differ(*values) else values[0], len(values)

    def _watching_for_chance(
        self, keys: np.ndarray, genomes: np.ndarray
    ) -> tuple[list[Figures], bool | None]:
        """A function that takes no key may still draw NumPy's or Python's random numbers."""
        if self.known.has_chance is not None:
            return self._figures(keys, genomes), False
        before = state_of_generators(self.function.function)
        figures = self._figures(keys, genomes)
        return figures, None if before == state_of_generators(self.function.function) else True

    def _best_of(self, values: np.ndarray) -> int:
        return int(np.fmax(self.function.sign * values, -np.inf).argmax())

    def _values(self, keys: np.ndarray, genome: np.ndarray) -> list[float]:
        return [own[0] for own in self._figures(keys, np.tile(genome, (len(keys), 1)))]

    def _figures(self, keys: np.ndarray, genomes: np.ndarray) -> list[Figures]:
        if not len(genomes):
            return []
        self._spare_calls -= len(genomes)
        results = (self._in_batches if self._is_batched else self._one_by_one)(keys.copy(), genomes)
        if clashing := self._built_in_names & results[0][1].keys():
            raise JaxevoError(f"the trait {min(clashing)!r} is built in. Give yours another name.")
        if not self.trait_names:
            return [[float(value)] for value, _ in results]
        return [[float(value), *self._wanted(traits)] for value, traits in results]

    def _one_by_one(self, keys: np.ndarray, genomes: np.ndarray) -> list[Result]:
        function = self.function
        jobs = list(map(function.arguments, keys, function.forms(genomes)))
        return [function.result(*returned, genomes.dtype) for returned in self._called(jobs)]

    def _in_batches(self, keys: np.ndarray, genomes: np.ndarray) -> list[Result]:
        function, count = self.function, min(self.pool.size() if self.pool else 1, len(genomes))
        shares = np.array_split(np.arange(len(genomes)), count)
        jobs = [function.arguments(keys[rows], function.batch(genomes[rows])) for rows in shares]
        return [
            result
            for rows, (returned, limits) in zip(shares, self._called(jobs), strict=True)
            for result in function.results(returned, limits, len(rows), genomes.dtype)
        ]

    def _called(self, jobs: list[tuple]) -> Iterator[tuple[Any, Any]]:
        if self.pool:
            yield from self.pool.results_of(jobs)
            return
        for arguments in jobs:
            returned = self.function.call(*arguments)
            self.after_each_call()
            yield returned

    def _wanted(self, traits: dict[str, Any]) -> list[float]:
        for name in self.trait_names:
            if name not in traits:
                known = [*_BUILT_IN_TRAITS, *traits]
                raise JaxevoError(f"algorithm: {name!r} is not a trait. {suggestion(name, known)}")
        return [float(traits[name]) for name in self.trait_names]


def _differ(*values: float) -> bool:
    return len({repr(float(value)) for value in values}) > 1
