"""Against the real evosax. `make test-interop` runs these where it is installed."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from games_jax import SettingError
from jaxevo.genomes import Vector
from jaxevo.interop.from_evosax import EvosaxAlgorithm
from jaxevo.recipes.xpilot.advisors import Advisor
from tests.jaxevo.algorithms.searching import final_costs, search
from tests.support import assert_same_run

STRATEGIES = pytest.importorskip("evosax.algorithms").algorithms
# evosax's own warnings and broadcasting are not ours to mend.
pytestmark = pytest.mark.filterwarnings("ignore")

KEY = jax.random.key(0)
NEED_ARGUMENTS = {
    "RandomSearch": "sampling_fn",
    "SV_CMA_ES": "num_populations",
    "SV_Open_ES": "num_populations",
}


@pytest.fixture(autouse=True)
def with_numpys_broadcasting():
    with jax.numpy_rank_promotion("allow"):
        yield


def sphere(x):
    return jnp.sum((x - 1) ** 2)


def with_failures(key, genomes):
    luck = jax.random.uniform(key, (len(genomes) + 1,))
    return jnp.where((luck[1:] < 0.2) | (luck[0] < 0.2), np.nan, -jax.vmap(sphere)(genomes))


@pytest.mark.parametrize("strategy", sorted({*STRATEGIES} - {*NEED_ARGUMENTS}))
def test_every_strategy_runs_through_failures(strategy):
    algorithm, start = EvosaxAlgorithm(strategy), np.full(8, -3.0)
    state, _ = search(algorithm, with_failures, Vector(8), 16, 60, KEY, start)
    assert np.isfinite(state.points).all()
    assert np.isfinite(algorithm.candidate(state)).all()
    assert sphere(state.inner.best_solution) < sphere(start)


@pytest.mark.parametrize(("strategy", "argument"), NEED_ARGUMENTS.items())
def test_a_strategy_that_needs_another_argument_is_refused(strategy, argument):
    with pytest.raises(SettingError, match=f"strategy: evosax's {strategy} needs .* {argument}"):
        EvosaxAlgorithm(strategy)


@pytest.mark.parametrize(
    ("strategy", "population", "cause"),
    [
        ("Open_ES", 7, "must be even"),
        ("ESMC", 7, "Try an even population"),
        ("DifferentialEvolution", 3, ">= 4"),
        ("Sep_CMA_ES", 1, "at least two"),
        ("iAMaLGaM_Full", 1, "ZeroDivisionError"),
        ("LM_MA_ES", 8, "twice the number of genes"),
    ],
)
def test_a_population_that_a_strategy_cannot_take_is_refused(strategy, population, cause):
    algorithm, message = EvosaxAlgorithm(strategy), f"population: evosax's {strategy} .*{cause}"
    with pytest.raises(SettingError, match=message):
        algorithm.population_for(Vector(3), population)
    with pytest.raises(SettingError, match=message):
        algorithm.init(KEY, Vector(3), population)


def test_bits_are_refused():
    with pytest.raises(SettingError, match="the genome is bits"):
        EvosaxAlgorithm().suited_to(None, Advisor("attack", 1))


@pytest.mark.parametrize("strategy", ["CMA_ES", "Sep_CMA_ES", "SNES"])
def test_an_optimum_on_a_bound_is_found_and_kept(strategy):
    best = np.tile([3.0, 7.0, 0.0], 4)

    def tilted_bowl(x):
        return jnp.sum(jnp.cumsum(x - best) ** 2) + 100 * jnp.sum(x[2::3])

    costs = final_costs(EvosaxAlgorithm(strategy), tilted_bowl, Vector(12, [(0, 10)]), 16, 1500, 3)
    assert np.max(costs) < 1e-3


@pytest.mark.parametrize("strategy", ["HillClimbing", "SimpleGA"])
def test_an_infinite_fitness_is_the_best_for_good(strategy):
    algorithm = EvosaxAlgorithm(strategy)
    tell, state = jax.jit(algorithm.tell), algorithm.init(KEY, Vector(3), 4)
    first = algorithm.ask(KEY, state)
    state = tell(state, first, np.float32([5, np.nan, np.inf, -np.inf]))
    np.testing.assert_array_equal(state.inner.best_solution, first[2])
    state = tell(state, algorithm.ask(KEY, state), np.float32([1e9, 0, 0, 0]))
    np.testing.assert_array_equal(algorithm.candidate(state), first[2])


def test_a_population_scores_its_start_and_is_drawn_again_if_all_of_it_fails():
    algorithm, start = EvosaxAlgorithm("DifferentialEvolution"), np.full(3, 50, np.float32)
    tell, state = jax.jit(algorithm.tell), algorithm.init(KEY, Vector(3), 4, start)
    first = algorithm.ask(KEY, state)
    np.testing.assert_array_equal(algorithm.candidate(tell(state, first, first[:, 0])), start)
    assert abs(algorithm.ask(KEY, tell(state, first, np.full(4, np.nan)))).max() < 6


def test_in_64_bit_mode_it_gets_closer_than_float32_could():
    with jax.enable_x64():
        costs = final_costs(EvosaxAlgorithm("SNES"), lambda x: sphere(3 * x), Vector(2), 16, 500, 1)
        assert costs.dtype == np.float64
        assert costs[0] < 1e-20


@pytest.mark.parametrize("strategy", ["Sep_CMA_ES", "SimpleGA"])
def test_a_run_maximises_and_resumes(strategy, tmp_path):
    def peak(key, x):
        return -sphere(x)

    options = {
        "algorithm": "evosax",
        "overrides": {"algorithm.strategy": strategy},
        "population": 64,
        "progress": False,
    }
    whole = jaxevo.evolve(peak, 4, generations=60, out=tmp_path / "whole", **options)
    jaxevo.evolve(peak, 4, generations=20, out=tmp_path / "parts", **options)
    resumed = jaxevo.resume(tmp_path / "parts", generations=60, progress=False)
    assert_same_run(resumed.folder, whole.folder)
    assert whole.champion.validation_score > -1


def test_a_strategy_takes_its_parameters_and_options():
    space, start = Vector(200), np.zeros(200, "f")
    narrow = EvosaxAlgorithm("Sep_CMA_ES", params={"std_init": 0.01})
    assert narrow.init(KEY, space, 20, start).points.std() == pytest.approx(0.01, rel=0.05)

    options = {"std_schedule": 0.05, "optimizer": {"name": "adam", "learning_rate": 0.02}}
    algorithm = EvosaxAlgorithm("Open_ES", options=options)
    state = algorithm.init(KEY, space, 20, start)
    assert state.points.std() == pytest.approx(0.05, rel=0.05)
    state = algorithm.tell(state, state.points, state.points[:, 0])
    np.testing.assert_allclose(abs(algorithm.candidate(state)), 0.02, rtol=1e-3)


@pytest.mark.parametrize("table", ["params", "options"])
def test_an_unknown_parameter_or_option_is_refused(table):
    settings = {"algorithm.name": "evosax", f"algorithm.{table}.sigma": 1}
    with pytest.raises(jaxevo.JaxevoError, match=f"algorithm.{table}.sigma: .* has no such"):
        jaxevo.load_config("cartpole", settings)


@pytest.mark.parametrize(
    ("table", "values"), [("options", {"optimizer": "adam"}), ("params", {"std_init": "wide"})]
)
def test_a_bad_value_is_blamed_on_its_table_and_not_on_the_population(table, values):
    strategy = "Open_ES" if table == "options" else "CMA_ES"
    settings = {"algorithm": {"name": "evosax", "strategy": strategy, table: values}}
    with pytest.raises(jaxevo.JaxevoError, match=f"^algorithm.{table}: evosax's {strategy}"):
        jaxevo.load_config("cartpole", settings)
