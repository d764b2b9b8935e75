"""NEAT's operators and species, against the paper's rules."""

import graphlib

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxevo import NEAT, NEATNetwork
from jaxevo.algorithms.neat import variation
from jaxevo.algorithms.neat.species import (
    Species,
    Traits,
    allotted,
    compatibility_distance,
    judged,
    speciated,
)
from tests.graphs import genes_of, grown
from tests.support import keys

NETWORK = NEATNetwork(3, 2, activations=("tanh", "relu", "sigmoid"))
CRAMPED = NEATNetwork(3, 2, max_hidden=3, max_connections=11)
SHAPE = NETWORK.graph_shape


@pytest.mark.parametrize("network", [NETWORK, CRAMPED], ids=["roomy", "cramped"])
def test_a_feed_forward_genome_never_gains_a_cycle_or_a_loose_end(network):
    for genome in grown(network).reshape(-1, network.genes):
        nodes, edges = genes_of(network, genome)
        sorter = graphlib.TopologicalSorter()
        for source, target in edges:
            assert target in nodes
            assert source < network.inputs or source in nodes
            sorter.add(target, source)
        sorter.prepare()  # raises at a cycle


def test_a_childs_genes_all_come_from_its_parents():
    mothers, fathers = grown(NETWORK)[-1], grown(NETWORK)[-2]
    crossed = jax.vmap(variation.crossed)(keys(40, 3), SHAPE.unpack(mothers), SHAPE.unpack(fathers))
    from_father = 0
    for family in zip(np.asarray(crossed.packed()), mothers, fathers, strict=True):
        child, mother, father = (genes_of(NETWORK, genome) for genome in family)
        assert (child[0].keys(), child[1].keys()) == (mother[0].keys(), mother[1].keys())
        assert all(gene in (mother[0][at], father[0].get(at)) for at, gene in child[0].items())
        his = {(weight, marking) for weight, _, marking in father[1].values()}
        for ends, (weight, _, marking) in child[1].items():
            assert weight == mother[1][ends][0] or (weight, marking) in his
            from_father += weight != mother[1][ends][0]
    assert from_father > 20


def test_a_split_is_the_papers_and_the_same_innovation_gets_the_same_marking():
    def split(key):
        graph = SHAPE.unpack(NETWORK.init(key))
        return graph.packed(), variation.with_node_added(
            jax.random.split(key, 3), graph, SHAPE
        ).packed()

    innovations = {}
    for parent, child in zip(*map(np.asarray, jax.vmap(split)(keys(40))), strict=True):
        (_, before), (nodes, after) = genes_of(NETWORK, parent), genes_of(NETWORK, child)
        ((source, target),) = [ends for ends, gene in after.items() if not gene[1]]
        into, out_of = after[source, max(nodes)], after[max(nodes), target]
        assert (into[0], out_of[0], len(after)) == (1, before[source, target][0], 8)
        markings = SHAPE.unpack(child).connections.marking.tolist()
        assert innovations.setdefault((source, target), markings) == markings
    assert len({marking for own in innovations.values() for marking in own} - {0}) == 6 + 2 * 6


def test_the_distance_counts_unmatched_genes_and_weighs_the_matching():
    first = Traits(jnp.array([7, 8, 9, 0]), jnp.array([1.0, 2, 3, 0]), 3)
    second = Traits(jnp.array([7, 8, 5, 6]), jnp.array([2.0, -1, 3, 4]), 4)
    assert compatibility_distance(first, second, 0.4) == pytest.approx(3 + 0.4 * (1 + 3) / 2)


def test_each_joins_the_first_species_in_reach_and_the_fittest_left_founds_one():
    points, old = jnp.array([0.2, 5, 5.9, 6.5, 20, 0.0, 9]), jnp.array([0.0])
    species = Species.none(3)._replace(size=jnp.array([0, 4, 0]), share=jnp.array([0, 1.0, 0]))

    def distances_to(is_parent, row, _):
        return abs(points - jnp.where(is_parent, old[0], points[row]))

    fitness = jnp.array([1, 9, 2, 3, 8, -np.inf, 0])
    assert speciated(species, fitness, 1, distances_to).tolist() == [1, 0, 0, 0, 2, 3, 0]


def test_offspring_follow_mean_fitness_and_not_size_and_the_stagnant_die_out():
    homes, fitness = jnp.array([0, 1, 2, 2, 2, 3]), jnp.array([6.0, 5, 4, 3, 2, 1])
    old = Species.none(4)._replace(
        size=jnp.ones(4, int), record=jnp.array([9.0, 9, 0, 9]), stagnation=jnp.full(4, 20)
    )
    species = judged(old, homes, fitness, 0.5, 15)
    means = np.array([36, 25, (16 + 9 + 4) / 3, 0])  # of squared ranks; the best two are kept
    np.testing.assert_allclose(species.share, means / means.sum(), rtol=1e-5)
    assert (species.stagnation.tolist(), species.parents.tolist()) == (
        [21, 21, 0, 21],
        [1, 1, 2, 1],
    )
    assert np.bincount(allotted(species, 100)[0]).tolist() == [51, 35, 14]


@pytest.mark.usefixtures("either_schedule")
def test_the_best_is_never_lost_and_the_threshold_finds_its_number_of_species():
    neat = NEAT(species=5)

    def generation(state, key):
        genomes = neat.ask(key, state)
        fitness = -abs(SHAPE.unpack(genomes).connections.weight.sum(axis=1) - 500)
        fitness = fitness.at[1:4].set(np.nan)
        state = neat.tell(state, genomes, fitness)
        return state, (jnp.nanmax(fitness), neat.figures(state))

    best, figures = jax.lax.scan(generation, neat.init(keys(1)[0], NETWORK, 60), keys(80))[1]
    assert (np.diff(best) >= 0).all()
    assert best[-1] > best[0] + 50
    assert figures[40:, 0].mean() == pytest.approx(5, abs=1)
    assert (figures[:, 6:].sum(axis=1) == 57).all()
