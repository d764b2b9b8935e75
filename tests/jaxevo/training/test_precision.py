"""By default a GPU rounds a matrix product's operands to ten bits."""

import jax
import pytest

from jaxevo import claim_devices, load_config
from jaxevo.recipes.xpilot.selector import EVERY_INPUT, SELECTOR, Backpropagation
from jaxevo.training.preparing import examine, prepare


def assert_products_are_exact(traced):
    products = [line for line in traced.lower().as_text().splitlines() if "dot_general" in line]
    assert products
    assert [line for line in products if "[HIGHEST, HIGHEST]" not in line] == []


@pytest.mark.parametrize("algorithm", ["q_learning", "cma_es", "open_es"])
def test_training_asks_for_full_precision(algorithm, monkeypatch):
    config = load_config("cartpole", {"algorithm.name": algorithm, "population": 18, "devices": 1})
    program = prepare(config, examine(config), claim_devices(1)).program
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    assert_products_are_exact(program.trace())


def test_the_selector_does(monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    genome = SELECTOR.init(jax.random.key(0))
    assert_products_are_exact(jax.jit(Backpropagation().epoch).trace(genome, EVERY_INPUT))
