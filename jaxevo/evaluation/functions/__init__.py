"""A user's fitness function as a problem: compiled where that is faithful, or called by Python."""

from jaxevo.evaluation.functions.calling import GenomeFunction
from jaxevo.evaluation.functions.problem import FunctionProblem
from jaxevo.evaluation.functions.purity import Untraceable, watching_trace_of
from jaxevo.evaluation.functions.python import PythonCalls
from jaxevo.evaluation.functions.tracing import TracedFunction, faithful_trace

__all__ = [
    "FunctionProblem",
    "GenomeFunction",
    "PythonCalls",
    "TracedFunction",
    "Untraceable",
    "faithful_trace",
    "watching_trace_of",
]
