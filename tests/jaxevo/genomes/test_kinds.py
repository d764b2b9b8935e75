"""Kinds of gene, and their operators."""

import itertools
import tomllib

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from games_jax import SettingError
from jaxevo import Bits, Choice, Integer, Permutation, Real
from jaxevo.genomes import random_genomes
from jaxevo.genomes.kinds import ranks_of
from jaxevo.genomes.mixed import Mixed
from jaxevo.operators import (
    CrossoverByKind,
    InversionMutation,
    MutationByKind,
    OrderCrossover,
    SwapMutation,
)

KEY = jax.random.key(0)
BOUNDED = {
    "rate": Real(1e-4, 1, log=True),
    "teeth": Integer(-2, 3, shape=(2, 2)),
    "packed": Bits(3),
    "metal": Choice(["tin", 2, 0.5]),
    "route": Permutation(4),
}
OPEN = BOUNDED | {"above": Real(low=2), "below": Real(high=-1), "free": Real()}


def drawn(space, count=3000):
    return np.asarray(random_genomes(KEY, space, count), np.float64)


@pytest.mark.parametrize("kinds", [BOUNDED, OPEN], ids=["bounded", "open"])
def test_any_genes_stand_for_values_of_the_right_type_and_range(kinds):
    space = Mixed(kinds)
    genomes = 3 * drawn(space, 300)
    for one in space.solutions(genomes.clip(-1, 1) if space.bounds else genomes):
        assert list(one) == list(kinds)
        assert type(one["rate"]) is float
        assert 1e-4 <= one["rate"] <= 1
        assert (one["teeth"].shape, one["teeth"].dtype.kind, one["packed"].dtype) == (
            (2, 2),
            "i",
            bool,
        )
        assert set(one["teeth"].ravel()) <= set(range(-2, 4))
        assert repr(one["metal"]) in ("'tin'", "2", "0.5")
        assert sorted(one["route"]) == [0, 1, 2, 3]
        assert one.get("above", 2) >= 2
        assert one.get("below", -1) <= -1


def test_random_genomes_are_uniform_and_the_ends_are_included():
    values = Mixed(BOUNDED).values(drawn(Mixed(BOUNDED)))
    assert np.bincount(values["teeth"].ravel() + 2) == pytest.approx([2000] * 6, rel=0.1)
    assert np.histogram(np.log10(values["rate"]), 4)[0] == pytest.approx([750] * 4, rel=0.12)
    assert len(set(map(tuple, values["route"]))) == 24
    assert Mixed(Real(0.1, 0.7)).solutions(np.array([[-1.0], [1.0]])) == [0.1, 0.7]


def test_a_trace_gets_what_python_gets():
    space = Mixed(OPEN | {"metal": Choice([2.7, 7.9])})
    genome = drawn(space)[0]
    traced = jax.jit(space.values)(genome)
    for name, value in space.solutions(genome[None])[0].items():
        np.testing.assert_allclose(traced[name], value, rtol=1e-5)


def test_toml_says_the_same():
    text = 'teeth = { kind = "integer", low = 1, high = 9 }\nkind = { kind = "bits", size = 2 }'
    assert Mixed(tomllib.loads(text)) == Mixed({"teeth": Integer(1, np.int64(9)), "kind": Bits(2)})


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Real(2, 1), "above its high"),
        (lambda: Real(0, 1, log=True), "a log scale needs it above 0"),
        (lambda: Real(float("nan")), "is not between"),
        (lambda: Real([0, 0], [1, 2]), "a dict of Reals"),
        (lambda: Real(0, 1, 5), "expected bool"),
        (lambda: Integer(0.5, 3), "expected int"),
        (lambda: Integer(0, 10**8), "round a Real"),
        (lambda: Bits(0), ">= 1"),
        (lambda: Choice([len]), "Give names"),
        (lambda: Mixed({"a": Bits(1), "b": 0.5}), "'b' must be a name for"),
        (lambda: Mixed([Bits(1), Bits(2)]), "or a dict of those"),
    ],
)
def test_a_slip_is_explained(make, words):
    with pytest.raises(SettingError, match=words):
        make()


def test_swap_and_inversion_reach_each_of_their_neighbours_and_nothing_else():
    start = list(range(5))
    swaps, inversions = set(), set()
    for i, j in itertools.combinations(start, 2):
        swaps.add(tuple({i: j, j: i}.get(place, place) for place in start))
        inversions.add((*start[:i], *start[i : j + 1][::-1], *start[j + 1 :]))
    for mutation, expected in ((SwapMutation(), swaps), (InversionMutation(), inversions)):
        assert (
            set(map(tuple, mutation(KEY, jnp.tile(jnp.arange(5), (300, 1))).tolist())) == expected
        )


def test_order_crossover_is_daviss():
    def crossed(mother, father, first, last):
        kept = mother[first : last + 1]
        rest = [city for city in father[last + 1 :] + father[: last + 1] if city not in kept]
        after = len(mother) - last - 1
        return rest[after:] + kept + rest[:after]

    parents = drawn(Mixed(Permutation(7)), 60).reshape(2, 30, 7)
    children = ranks_of(OrderCrossover()(KEY, *jnp.asarray(parents))).tolist()
    for child, *pair in zip(children, *ranks_of(parents).tolist(), strict=True):
        assert child in [crossed(*pair, *ends) for ends in itertools.combinations(range(7), 2)]


@pytest.mark.parametrize("kinds", [BOUNDED, OPEN], ids=["bounded", "open"])
def test_by_kind_changes_one_part_of_every_child_and_crosses_a_genome_with_itself_to_itself(kinds):
    space = Mixed(kinds)
    genomes = jnp.asarray(drawn(space, 500))

    def differences(others):
        before, after = (space.values(np.asarray(rows)) for rows in (genomes, others))
        return sum((before[key] != after[key]).reshape(500, -1).any(axis=1) for key in kinds)

    assert (differences(MutationByKind(0).suited_to(None, space)(KEY, genomes)) == 1).mean() > 0.99
    assert not differences(CrossoverByKind()(KEY, genomes, genomes, space)).any()
