"""What the algorithms that do arithmetic on genes have in common."""

from typing import Self

from games_jax import SettingError
from games_jax.game import name_of
from jaxevo.genomes import BitString, Space


class RealGenesOnly:
    """An algorithm that cannot search among bit strings."""

    def suited_to(self, game: object, space: Space) -> Self:
        if isinstance(space, BitString):
            raise SettingError(
                "algorithm.name",
                f'the genome is bits, and needs a GA with the mutation "flip". '
                f"{name_of(self)} is for real genes",
            )
        return self
