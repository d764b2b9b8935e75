import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxevo.algorithms.strategies import bipop
from jaxevo.genomes import Vector
from tests.support import keys


@pytest.mark.parametrize("size", [0, 1, 2, 4, 5])
def test_work_on_fewer_rows_gives_what_all_rows_do(size, monkeypatch):
    search, space = bipop.BIPOP(), Vector(40, bounds=[(-5, 5)])
    first = search.init(jax.random.key(0), space, 512)
    first = first._replace(leg=first.leg._replace(size=jnp.int32(size)))

    def generation(state, key):
        genomes = search.ask(key, state)
        return search.tell(state, genomes, -jnp.sum(genomes**2, axis=1)), genomes[: 16 << size]

    def after_three():
        state, genomes = jax.lax.scan(lambda *both: generation(*both), first, keys(3))
        return genomes, state.cma.mean, state.cma.root, state.cma.sigma, state.leg.record

    on_few = after_three()
    monkeypatch.setattr(bipop, "_FEWEST_GENES_WORTH_BRANCHES", 41)
    for got, expected in zip(on_few, after_three(), strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-4)
