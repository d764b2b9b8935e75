"""Genetic operators: selection, crossover and mutation.

Each is a `component`. It is called with a random key first, and works on a whole batch at once.
"""

from jaxevo.operators.by_kind import CrossoverByKind, MutationByKind
from jaxevo.operators.crossover import (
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
from jaxevo.operators.permutations import InversionMutation, OrderCrossover, SwapMutation
from jaxevo.operators.ranking import best_first, is_valid
from jaxevo.operators.selection import (
    LimitedReach,
    RankSelection,
    RouletteSelection,
    ScaledRouletteSelection,
    Selection,
    TournamentSelection,
    TruncationSelection,
)

__all__ = [
    "AdaptiveMutation",
    "BiasCrossover",
    "BlendCrossover",
    "Crossover",
    "CrossoverByKind",
    "FlipMutation",
    "GaussianMutation",
    "GeneWiseMutation",
    "InversionMutation",
    "KPointCrossover",
    "LimitedReach",
    "Mating",
    "MultiplicativeMutation",
    "Mutation",
    "MutationByKind",
    "NeuronCrossover",
    "NoCrossover",
    "OrderCrossover",
    "RankSelection",
    "ResetMutation",
    "RouletteSelection",
    "ScaledRouletteSelection",
    "Selection",
    "SelfAdaptiveMutation",
    "SimulatedBinaryCrossover",
    "SuccessRule",
    "SwapMutation",
    "TournamentSelection",
    "TruncationSelection",
    "UniformCrossover",
    "UniformMutation",
    "WholeGeneCrossover",
    "best_first",
    "is_valid",
]
