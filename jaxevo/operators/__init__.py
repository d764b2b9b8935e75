"""Genetic operators. Each is a `component` that transforms whole arrays when called, key first."""

from jaxevo.operators.crossover import (
    CROSSOVERS,
    BlendCrossover,
    Crossover,
    KPointCrossover,
    NoCrossover,
    SimulatedBinaryCrossover,
    UniformCrossover,
    WholeGeneCrossover,
)
from jaxevo.operators.mating import Mating
from jaxevo.operators.mutation import (
    MUTATIONS,
    FlipMutation,
    GaussianMutation,
    MultiplicativeMutation,
    Mutation,
    ResetMutation,
    UniformMutation,
)
from jaxevo.operators.network_crossover import BiasCrossover, NeuronCrossover
from jaxevo.operators.selection import (
    SELECTIONS,
    RankSelection,
    RouletteSelection,
    ScaledRouletteSelection,
    Selection,
    TournamentSelection,
    TruncationSelection,
    best_first,
)

__all__ = [
    "CROSSOVERS",
    "MUTATIONS",
    "SELECTIONS",
    "BiasCrossover",
    "BlendCrossover",
    "Crossover",
    "FlipMutation",
    "GaussianMutation",
    "KPointCrossover",
    "Mating",
    "MultiplicativeMutation",
    "Mutation",
    "NeuronCrossover",
    "NoCrossover",
    "RankSelection",
    "ResetMutation",
    "RouletteSelection",
    "ScaledRouletteSelection",
    "Selection",
    "SimulatedBinaryCrossover",
    "TournamentSelection",
    "TruncationSelection",
    "UniformCrossover",
    "UniformMutation",
    "WholeGeneCrossover",
    "best_first",
]
