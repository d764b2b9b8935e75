"""The loop's own promises, on a problem whose right answers are known."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from games_jax import component, static
from jaxevo import GA, MLP
from jaxevo.evaluation import Layout, Scores
from jaxevo.evaluation.means import mean
from jaxevo.evaluation.streams import Stream, seed_words, stream_key
from jaxevo.runs.history import span_of
from jaxevo.trainers.evolution import Evolution
from jaxevo.trainers.report import StepCount
from jaxevo.trainers.search import Search
from jaxevo.training.compiled.loop import Request, run_generations
from jaxevo.training.compiled.stepping import Incumbent, Plan, initial_state


@component
class FirstGene:
    """Training rates a genome by `fitness`; validation by its first gene."""

    space = MLP(1, 1, start="uniform")
    layout = Layout()
    kind: str = static(default="first gene")
    steps: int = 1

    def score(self, key, genomes, count):
        gene = genomes[:, 0]
        fitness = {
            "first gene": gene,
            "misleading": -gene,
            "flat": jnp.ones_like(gene),
            "holed": jnp.where(gene > 0.5, jnp.where(gene > 0.7, jnp.nan, -jnp.inf), gene),
        }[self.kind]
        return Scores(fitness, gene, jnp.full(len(gene), self.steps))

    def validate(self, key, genome):
        return Scores(genome[0], genome[0], jnp.int32(0))


@jax.jit
def whole_run(plan, request):
    return run_generations(plan, initial_state(plan), request)


def run(problem, generations, *, every=1, target=np.nan, restart_after=0, most_steps=np.inf):
    trainer = Evolution(Search(GA(), problem.space, 50), problem, restart_after)
    plan = Plan(trainer, seed_words(0), 50, every, target_score=target)
    state, log = jax.device_get(whole_run(plan, Request(generations, most_steps)))
    columns = jax.tree.map(
        lambda column: column[: log.length], (log.statistics, log.champion_scores)
    )
    return state, *columns, log.crowned


def test_the_champion_is_the_last_generations_best_when_both_agree():
    state, report, champion_score, _ = run(FirstGene(), 30)
    np.testing.assert_array_equal(champion_score, report.best_fitness)
    assert state.champion.genome[0] == report.best_fitness[-1] > 3


def test_the_champion_is_chosen_on_validation_not_training():
    state, report, champion_score, _ = run(FirstGene("misleading"), 30)
    assert report.best_fitness[-1] > 3
    assert (champion_score == -report.best_fitness[0]).all()
    assert state.champion.genome[0] == champion_score[0]


def test_validation_comes_in_generation_one_and_then_by_number():
    _, report, champion_score, _ = run(FirstGene(), 10, every=5)
    np.testing.assert_array_equal(
        champion_score, report.best_fitness[[0, 1, 1, 3, 4, 4, 4, 4, 4, 9]]
    )


def test_non_finite_fitness_is_counted_and_never_crowned():
    state, report, _, _ = run(FirstGene("holed"), 30)
    assert report.non_finite.sum() > 20
    assert np.isfinite([report.best_fitness, report.mean_fitness]).all()
    assert 0.45 < state.champion.genome[0] <= 0.5


def test_a_call_ends_at_the_target_or_when_its_steps_are_spent():
    champion_score = run(FirstGene(), 500, target=2.0)[2]
    assert champion_score[-2] < 2 <= champion_score[-1]
    assert run(FirstGene(), 500, most_steps=120.0)[0].generation == 3


def test_a_stalled_search_restarts_but_a_rising_one_does_not():
    report = run(FirstGene("flat"), 14, restart_after=5)[1]
    assert report.restarts.tolist() == [0] * 6 + [1] * 6 + [2] * 2
    assert not run(FirstGene(), 30, restart_after=5)[1].restarts.any()


def test_a_restart_draws_new_genomes_and_keeps_the_champion():
    _, report, champion_score, _ = run(FirstGene(), 400, restart_after=5)
    restart = np.argmax(report.restarts > 0)
    assert report.best_fitness[restart] < 1 < 5 < report.best_fitness[restart - 1]
    assert (np.diff(champion_score) >= 0).all()


def test_history_thins_out_with_age():
    generations = run(FirstGene(), 1000)[3].generation
    assert generations[generations > 0].tolist()[:3] == [1, 2, 3]
    assert [span_of(int(one)) for one in generations[generations > 0]] == list(range(1, 20))


def test_one_generation_can_count_more_steps_than_32_bits_hold():
    report = run(FirstGene(steps=2**31 - 1), 2)[1]
    assert report.steps.exact().tolist() == [50 * (2**31 - 1)] * 2


@given(st.lists(st.integers(0, 2**31 - 1), min_size=9, max_size=9))
def test_step_counts_are_exact(steps):
    assert StepCount.of(jnp.tile(jnp.int32(steps), 1000)).exact() == 1000 * sum(steps)


@pytest.mark.parametrize("count", [1, 41, 47, 61, 500])
def test_a_mean_of_equal_values_is_exact_and_does_not_overflow(count):
    for value in (1.0, 97.0, 2.0**127):
        assert jax.jit(mean)(jnp.full(count, value)) == value


def test_every_stream_of_every_seed_is_separate():
    keys = [stream_key(seed_words(seed), stream) for seed in (0, 1, 2, 2**32) for stream in Stream]
    assert len({tuple(jax.random.key_data(key).tolist()) for key in keys}) == len(keys)


@pytest.mark.parametrize(
    ("better", "worse"),
    [((380, 0), (300, 0.5)), ((96.7, 0.995), (96.9, 0.97)), ((96.9, 0.99), (96.7, 0.99))],
)
def test_champions_rank_by_score_and_near_perfect_ones_by_wins(better, worse):
    better, worse = (Incumbent(None, score, wins, -score, 1) for score, wins in (better, worse))
    plan, by_fitness = Plan(None, None, 1), Plan(None, None, 1, by_fitness=True)
    assert plan.replaces(better, worse)
    assert plan.replaces(better, better)
    assert not plan.replaces(worse, better)
    assert by_fitness.replaces(better, worse) == (better.fitness > worse.fitness)
