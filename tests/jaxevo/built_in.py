"""The built-in parts of each kind, by name."""

from jaxevo import registry


def parts(kind, *left_out):
    names = [name for name in registry.built_in(kind) if name not in left_out]
    return {name: registry.find(kind, name) for name in names}


ALGORITHMS = parts(
    "algorithm", "evosax", "neat", "bipop", "cma_mae", "low_rank_es", "q_learning", "advisory_board"
)
SELECTIONS = parts("selection")
CROSSOVERS = parts("crossover", "order", "by_kind")
MUTATIONS = parts("mutation", "swap", "inversion", "by_kind")
