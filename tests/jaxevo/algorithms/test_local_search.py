import jax
import jax.numpy as jnp
import numpy as np
import pytest

from games_jax import Dial
from jaxevo.algorithms import GA, BeamSearch, HillClimbing, Vector, Zoom
from jaxevo.algorithms.algorithm import AsksFewer, population_of
from jaxevo.policies import ActionPlan
from tests.support import keys

SPACE = ActionPlan((Dial("x", 0, 1, 0.125), Dial("y", -400, 400), Dial("z", 5, 6)))
PEAK = np.float32([0.5, 100, 9])  # out of range in z


def fitness_of(genomes):
    return -jnp.sum(((genomes - PEAK[None]) / np.float32([[1, 800, 1]])) ** 2, axis=1)


def search(algorithm, generations, start=None):
    """Return the last state, and the genomes that were asked for in each generation."""
    state = algorithm.init(jax.random.key(0), SPACE, population_of(algorithm, SPACE, 40), start)

    def generation(state, key):
        genomes = algorithm.ask(key, state)
        count = algorithm.asked(state) if isinstance(algorithm, AsksFewer) else len(genomes)
        return algorithm.tell(state, genomes, fitness_of(genomes)), (genomes, count)

    state, (genomes, counts) = jax.lax.scan(generation, state, keys(generations))
    return state, [
        rows[:count] for rows, count in zip(np.asarray(genomes), counts.tolist(), strict=True)
    ]


@pytest.mark.parametrize(
    "algorithm", [HillClimbing(), BeamSearch(4), Zoom(), GA()], ids=lambda a: a.name
)
def test_each_search_stays_in_range_and_finds_the_nearest_point_to_the_peak(algorithm):
    state, asked = search(algorithm, 200)
    tried = np.concatenate(asked)
    assert ((tried >= [0, -400, 5]) & (tried <= [1, 400, 6])).all()
    assert (
        abs(algorithm.candidate(state) - np.float32([0.5, 100, 6])) <= np.float32([0.07, 8, 0.011])
    ).all()


def test_a_climb_scores_its_start_then_its_neighbours_in_range_and_then_converges():
    state, asked = search(HillClimbing(), 5, start=np.float32([0.25, 100, 6]))
    has_converged = jax.jit(HillClimbing().has_converged)
    assert has_converged(state)
    assert not has_converged(state._replace(is_fresh=np.ones(1, bool)))
    assert [len(rows) for rows in asked] == [1, 5, 5, 5, 0]
    assert [0.25, 100, 6] in asked[2].tolist()


def test_a_beam_never_holds_or_asks_for_a_point_twice_at_once():
    beam = BeamSearch(6)
    state, asked = search(beam, 200)
    assert all(len(np.unique(rows, axis=0)) == len(rows) for rows in asked)
    assert (len(asked[0]), len(asked[-1])) == (6, 0)
    assert len(np.unique(np.hstack(state.beam), axis=0)) == 6


def test_a_climb_can_start_on_a_bound_that_float32_rounds_outward():
    climb, space = HillClimbing(), Vector(1, [(0, 0.1)])
    assert float(np.float32(0.1)) > 0.1
    assert jax.jit(climb.asked)(climb.init(jax.random.key(0), space, 2, np.array([0.1]))) == 1
