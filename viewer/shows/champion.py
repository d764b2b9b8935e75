"""A champion at play, beside its senses and its network."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pygame
from pygame import Rect
from pygame.event import Event

from games_jax.game import is_two_player, observation_shape_of, title_of
from jaxevo import Champion
from jaxevo.evaluation import Replay
from jaxevo.evaluation.duels import RANDOM
from jaxevo.genomes import Network
from jaxevo.genomes.graph import GraphSpace
from jaxevo.policies.policy import Inspectable, InspectableGraph
from jaxevo.runs import RunFolder
from viewer import theme
from viewer.canvas import Canvas, cut
from viewer.games import HasInstruments, drawing_of
from viewer.shows import panels, playback
from viewer.shows.graph import GraphPicture
from viewer.shows.network import draw_network, draw_network_on_grid
from viewer.shows.neurons import MOST_IN_A_COLUMN
from viewer.shows.search_map import search_map_for
from viewer.sight import Sight, shown_game
from viewer.theme import Colour


class ChampionShow:
    """Plays the last of `champions`. The others are earlier ones, oldest first."""

    def __init__(
        self,
        champions: Sequence[Champion],
        seed: int = 0,
        episode: int = 0,
        opponent: str | None = None,
        speed: float = 1,
        run: RunFolder | None = None,
    ) -> None:
        """With the `run` that found them, a plan is shown among the others that were tried."""
        self.champions, self.index = champions, len(champions) - 1
        self.seed, self.episode = seed, episode
        self.opponent = opponent or (RANDOM if is_two_player(self.champion.game) else None)
        self.drawing = drawing_of(shown_game(self.champion.match(opponent).game))
        self.playback = playback.Playback(self.drawing, self._replay(), speed)
        self.stage = Rect(0, 0, 0, 0)
        self.planes: list[Rect] = []
        self.search = search_map_for(self.champion.game, self.champion.policy)
        if self.search and run:
            self.search.read(run, self.champion.blueprint)
        self._take_up_champion()

    @property
    def champion(self) -> Champion:
        """The one on show."""
        return self.champions[self.index]

    @property
    def title(self) -> str:
        return title_of(self.champion.game)

    @property
    def caption(self) -> str:
        generation = f"champion of generation {self.champion.generation:,}"
        generation += f" against {Path(self.opponent).name}" if self.opponent else ""
        return f"{generation}  ·  seed {self.seed}, episode {self.episode}"

    @property
    def keys(self) -> dict[str, str]:
        earlier = {"[  ]": "an earlier or a later champion"} if len(self.champions) > 1 else {}
        return playback.KEYS | {"N": "a new episode"} | earlier

    def handle(self, event: Event) -> None:
        match event.key if event.type == pygame.KEYDOWN else None:
            case pygame.K_n:
                self.episode += 1
            case pygame.K_LEFTBRACKET | pygame.K_PAGEUP if self.index > 0:
                self.index -= 1
            case pygame.K_RIGHTBRACKET | pygame.K_PAGEDOWN if self.index + 1 < len(self.champions):
                self.index += 1
            case _:
                self.playback.handle(event)
                return
        self.playback.load(self._replay())
        self._take_up_champion()

    def update(self, seconds: float) -> None:
        self.playback.update(seconds)

    def draw(self, canvas: Canvas, area: Rect) -> None:
        drawing, sight = self.drawing, self.playback.sight()
        area, colour = self.playback.draw(canvas, area), theme.current(drawing.colour)
        stage, side = panels.stage_and_side(canvas, area, drawing.aspect, 400)
        self.stage = panels.draw_stage(canvas, stage, drawing, sight, colour)
        side.top, side.height = self.stage.top, self.stage.height
        score, details = cut(side, "top", canvas.px(76), canvas.px(panels.GAP))
        panels.draw_score(canvas, score, sight, drawing.unit, colour)
        if self._constants and not self._weights:
            self._draw_constants(canvas, details, sight, colour)
            return
        names = drawing.sense_names(), drawing.action_names()
        if self._graph:
            self._graph.draw(canvas, canvas.panel(details), sight, names)
            return
        layers = sight if self._weights else _as_layers(sight, len(names[1]))
        card, shape = canvas.panel(details), observation_shape_of(drawing.game)
        # A grid is better seen whole, unless a column has room for all its cells and their links.
        fits_a_column = self._weights and np.size(sight.observation) <= MOST_IN_A_COLUMN
        if len(shape) in (2, 3) and not fits_a_column:
            self.planes = draw_network_on_grid(canvas, card, layers, self._weights, shape, names[1])
        else:
            draw_network(canvas, card, layers, self._weights, names)

    def _draw_constants(self, canvas: Canvas, area: Rect, sight: Sight, colour: Colour) -> None:
        gap = canvas.px(panels.GAP)
        if isinstance(self.drawing, HasInstruments):
            card, area = cut(area, "top", canvas.px(self.drawing.instruments_height), gap)
            self.drawing.draw_instruments(canvas, canvas.panel(card), sight, colour)
        if self.search:
            height = min(panels.constants_height(canvas, self._constants), area.height // 3)
            area, card = cut(area, "top", height, gap)
            self.search.draw(canvas, card, self.champion.genome[None], [colour])
        panels.draw_constants(canvas, area, self._constants)

    def _take_up_champion(self) -> None:
        policy, self._graph = self.champion.policy, None
        self._weights, self._constants = self._matrices(), self.champion.constants
        if isinstance(policy, GraphSpace) and isinstance(policy, InspectableGraph):
            self._graph = GraphPicture(policy.graph_shape, self.champion.genome)

    def _replay(self) -> Replay:
        return self.champion.match(self.opponent).replay(self.episode, self.seed)

    def _matrices(self) -> list[np.ndarray]:
        policy = self.champion.policy
        if not (isinstance(policy, Network) and isinstance(policy, Inspectable)):
            return []
        return [np.asarray(weights) for weights, _ in policy.split(self.champion.genome)]


def _as_layers(sight: Sight, actions: int) -> Sight:
    """Give a policy with no weights to draw a last layer that has a neuron for each action."""
    layers = [np.ravel(values) for values in sight.activations]
    if not layers or len(layers[-1]) != actions:
        layers.append(sight.action if np.ndim(sight.action) else np.arange(actions) == sight.action)
    return sight._replace(activations=layers, memory=())
