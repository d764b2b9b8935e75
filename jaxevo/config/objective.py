"""A config's `[problem]`: a fitness function of the user's own, in the place of a game."""

from typing import Any, ClassVar

from games_jax import SettingError
from games_jax.component import Count, Finite, Positive, component, parsed, static
from jaxevo.genomes import Vector
from jaxevo.genomes.kinds import kinds_from
from jaxevo.genomes.mixed import Mixed
from jaxevo.user_code import is_reference

_SPREAD_AROUND_A_PYTREE = 0.1


@component
class Objective:
    """A fitness function and the form of its genome, which make up a config's `[problem]`.

    Describe the genome with `genes`, `like`, `genome`, or `inputs` and `outputs`. Creating an
    `Objective` does not run the code that it names.

    Attributes:
        function: The `file.py:name` of a `function(genome)`, or of a `function(key, genome)` if it
            is stochastic.
        genes: The length of the genome, if it is a vector of real numbers.
        like: The `file.py:name` of a pytree. The genome has its structure, and the search starts
            from its values.
        inputs: The number of inputs, if the genome is a network built from the config's `policy`.
        outputs: The number of outputs of that network.
        bounds: One (low, high) pair for all genes, or one for each gene.
        spread: The standard deviation of randomly initialised genomes. By default 1, or 0.1 around
            the pytree `like`.
        minimise: Whether to minimise the function, rather than maximise it.
        traced: Whether to compile the function with JAX, provided that this gives the same results
            as calling it from Python.
        genome: A kind of gene, such as `Integer(1, 9)`, or a dict of kinds.
        constraints: The `file.py:name` of a function of the genome. A genome is feasible if all the
            numbers that this returns are at most 0.
        batched: Whether `function` and `constraints` take all of a generation's genomes at once.
    """

    name: ClassVar[str] = "function"

    function: Any = static(default="")
    genes: Count | None = static(default=None)
    like: Any = static(default=None)
    inputs: Count | None = static(default=None)
    outputs: Count | None = static(default=None)
    bounds: tuple[tuple[Finite, Finite], ...] = static(default=())
    spread: Positive | None = static(default=None)
    minimise: bool = static(default=False)
    traced: bool = static(default=True)
    genome: Any = parsed(kinds_from, default=None)
    constraints: Any = static(default=None)
    batched: bool = static(default=False)

    def __post_init__(self) -> None:
        for key in ("function", "like", "constraints"):
            if (name := vars(self)[key]) is not None and not is_reference(name):
                raise SettingError(key, f"{name!r} is not of the form file.py:name")
        if self.genome:
            genes = Mixed(self.genome).genes
            if self.like or self.inputs or self.genes not in (None, genes):
                raise SettingError("genome", "give either this, or genes, or like, or inputs")
            if self.bounds:
                raise SettingError("bounds", "each kind of gene has its own, as in Real(low, high)")
            vars(self)["genes"] = genes
        if (self.inputs is None) != (self.outputs is None) or (self.genes and self.inputs):
            raise SettingError("genes", "give either this, or like, or inputs and outputs")
        if self.genes:
            self.vector()
        elif self.bounds:
            raise SettingError("bounds", "a network's genes have none")

    @property
    def lower_is_better(self) -> bool:
        return self.minimise

    @property
    def observation_size(self) -> int:
        """The network's inputs."""
        return self._network_size(self.inputs)

    @property
    def action_count(self) -> int:
        """The network's outputs."""
        return self._network_size(self.outputs)

    @property
    def uses_spread(self) -> bool:
        """Whether random genomes are normal, and not uniform or a network's."""
        return bool(self.like or (self.genes and not (self.bounds or self.genome)))

    def vector(self, centre: Any = None) -> Vector | Mixed:
        """Return the space of a genome that is not a network."""
        if self.genome:
            return Mixed(self.genome)
        spread = self.spread or (_SPREAD_AROUND_A_PYTREE if self.like else 1)
        return Vector(self.genes or 0, self.bounds, spread, centre)

    @staticmethod
    def _network_size(size: int | None) -> int:
        if size is None:
            raise SettingError("problem.genes", "give either this, or like, or inputs and outputs")
        return size
