"""By default a GPU rounds a matrix product's operands to ten bits."""

import jax
import pytest

from jaxevo import load_config
from jaxevo.training.loop import first_state, idle_arguments, run_generations
from jaxevo.training.plan import make_plan
from jaxevo.training.selector import EVERY_INPUT, SELECTOR, Backpropagation


def assert_products_are_exact(traced):
    products = [line for line in traced.lower().as_text().splitlines() if "dot_general" in line]
    assert products
    assert [line for line in products if "[HIGHEST, HIGHEST]" not in line] == []


@pytest.mark.parametrize("algorithm", ["q_learning", "cma_es", "open_es"])
def test_training_asks_for_full_precision(algorithm, monkeypatch):
    config = load_config("cartpole", {"algorithm.name": algorithm, "population": 18, "devices": 1})
    plan = make_plan(config)
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    state = jax.eval_shape(first_state, plan)
    assert_products_are_exact(run_generations.trace(*idle_arguments(plan, state)))


def test_the_selector_does(monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    genome = SELECTOR.init(jax.random.key(0))
    assert_products_are_exact(jax.jit(Backpropagation().epoch).trace(genome, EVERY_INPUT))
