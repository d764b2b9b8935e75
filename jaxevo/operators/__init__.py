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
    AdaptiveMutation,
    FlipMutation,
    GaussianMutation,
    GeneWiseMutation,
    MultiplicativeMutation,
    Mutation,
    ResetMutation,
    SelfAdaptiveMutation,
    SuccessRule,
    UniformMutation,
)
from jaxevo.operators.network_crossover import BiasCrossover, NeuronCrossover
from jaxevo.operators.ranking import best_first, is_valid
from jaxevo.operators.selection import (
    SELECTIONS,
    LimitedReach,
    RankSelection,
    RouletteSelection,
    ScaledRouletteSelection,
    Selection,
    TournamentSelection,
    TruncationSelection,
)

__all__ = [
    "CROSSOVERS",
    "MUTATIONS",
    "SELECTIONS",
    "AdaptiveMutation",
    "BiasCrossover",
    "BlendCrossover",
    "Crossover",
    "FlipMutation",
    "GaussianMutation",
    "GeneWiseMutation",
    "KPointCrossover",
    "LimitedReach",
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
    "SelfAdaptiveMutation",
    "SimulatedBinaryCrossover",
    "SuccessRule",
    "TournamentSelection",
    "TruncationSelection",
    "UniformCrossover",
    "UniformMutation",
    "WholeGeneCrossover",
    "best_first",
    "is_valid",
]
