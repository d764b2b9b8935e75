"""Counting the kernels, and the waits for the host, in a program that XLA has made for a GPU."""

import re
from typing import NamedTuple

_FREE = {"parameter", "constant", "tuple", "get-tuple-element", "bitcast", "add-dependency"}
_COMPUTATION = re.compile(r"^(?:ENTRY )?%(\S+) \(.*?\{\n(.*?)^\}", re.MULTILINE | re.DOTALL)
_INSTRUCTION = re.compile(r"^ +(?:ROOT )?%\S+ = .*? ([a-z][\w-]*)\((.*)$", re.MULTILINE)
_TRIPS = re.compile(r'"known_trip_count":\{"n":"(\d+)"')
_STEPS = re.compile(r'op_name="[^"]*?(\d+)_steps\)*/while"')  # as `naming_steps` marks a loop


class Count(NamedTuple):
    """Kernels, and branches and loops whose condition the host must wait for."""

    kernels: float
    waits: float


class Program:
    """The computations of an optimised HLO module, by name."""

    def __init__(self, text: str) -> None:
        self._instructions = {
            name: _INSTRUCTION.findall(body) for name, body in _COMPUTATION.findall(text)
        }

    def dearest_step(self) -> Count:
        """Return the most that one game step takes, in any of the program's loops of steps."""
        counts = [
            Count(*(figure / int(steps[1]) for figure in self._count_one(kind, rest)))
            for instructions in self._instructions.values()
            for kind, rest in instructions
            if kind == "while" and (steps := _STEPS.search(rest))
        ]
        return Count(max(count.kernels for count in counts), max(count.waits for count in counts))

    def _count_one(self, kind: str, rest: str) -> Count:
        """Count every trip of a loop whose trips are known, one of any other, and every branch."""
        if kind not in ("while", "conditional", "call"):
            return Count(kind not in _FREE and not kind.endswith("-done"), 0)
        trips = _TRIPS.search(rest)
        # With known trips, the host never runs the loop's condition.
        names = re.findall(r"body=%([^\s,]+)" if trips else r"%([^\s,(){}]+)", rest)
        inner = [
            self._count_one(*one) for name in names for one in self._instructions.get(name, ())
        ]
        kernels, waits = sum(one.kernels for one in inner), sum(one.waits for one in inner)
        if trips:
            return Count(kernels * int(trips[1]), waits * int(trips[1]))
        return Count(kernels, waits + (kind != "call"))
