"""A person at play, alone or against a champion on the same episode."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pygame
from pygame import Rect
from pygame.event import Event

from games_jax import Game
from games_jax.component import LARGEST_COUNT
from games_jax.game import HasDuels, first_state, name_of, next_state
from games_jax.native import call_natively
from jaxevo import Champion, JaxevoError
from jaxevo.champions.match import key_of_test_episode
from jaxevo.evaluation.episode import Episode
from jaxevo.policies import Policy
from viewer import theme
from viewer.canvas import Canvas, cut
from viewer.games import drawing_of
from viewer.shows import panels
from viewer.sight import Sight, sight_at, sight_of_state

_RIVAL = theme.VIOLET
_MOUSE_EVENTS = (pygame.MOUSEBUTTONDOWN, pygame.MOUSEMOTION, pygame.MOUSEBUTTONUP)


@jax.jit
def _step(game: Game, rival: Policy | None, genome: Any, episode: Episode, action: Any) -> Episode:
    """Play the person's action, and the rival's if that is in the same world."""

    def step(game: Game, rival: Any, genome: Any, episode: Episode, action: Any) -> Episode:
        memory = episode.memory
        if rival:
            senses = game.observe(episode.state)[-rival.observation_size :]
            answer, memory = rival.act(rival.decode(genome), memory, senses)
            action = jnp.concatenate([action, answer])
        state = next_state(game, episode.state, action)
        return episode._replace(state=state, memory=memory, steps=episode.steps + 1)

    return call_natively(step, game, rival, genome, episode, action)


_reset = jax.jit(first_state)


class PlayShow:
    """Waits for the first key, and runs until the person's game ends."""

    def __init__(self, game: Game, rival: Champion | None, seed: int, speed: float = 1) -> None:
        self.rival, self.seed, self.speed = rival, seed, speed
        self._foe: tuple[Any, Any] = None, None  # a rival in the same world: its policy and genome
        if rival and isinstance(game, HasDuels):
            duel: Any = rival.match(rival)
            game, self._foe, self.rival = duel.game, (duel.policy.second, rival.genome), None
        self.drawing = drawing_of(game)
        self.game = self.drawing.human_game()
        self.episode, self._held = 0, set[int]()
        self.stages: list[Rect] = []
        self._begin()
        self._stepped()  # compile now, not at the first key
        self._begin()

    def _stepped(self) -> Episode:
        return _step(self.game, *self._foe, self._now, self.controls.action(self._held))

    @property
    def state(self) -> Any:
        """The person's game."""
        return self._now.state

    @property
    def steps(self) -> int:
        """The moves made so far."""
        return int(self._now.steps)

    def _begin(self) -> None:
        controls = self.drawing.controls()
        if controls is None:
            raise JaxevoError(f"{name_of(self.game)} has no keyboard controls. Try `jaxevo watch`.")
        self.controls, self.is_running = controls, False
        state = _reset(self.game, key_of_test_episode(self.game, self.episode, self.seed))
        memory = self._foe[0].blank_memory() if self._foe[0] else ()
        self._now = Episode(state, memory, jnp.int32(0), jnp.int32(LARGEST_COUNT))
        self._time_owed = 0.0
        self._replay = self.rival and self.rival.replay(self.episode, seed=self.seed)

    @property
    def title(self) -> str:
        return name_of(self.game)

    @property
    def caption(self) -> str:
        return f"{self.controls.hint}  ·  seed {self.seed}, episode {self.episode}"

    @property
    def keys(self) -> dict[str, str]:
        return {"P": "pause", "R": "this episode again", "N": "a new episode"}

    def handle(self, event: Event) -> None:
        if event.type == pygame.KEYUP:
            self._held.discard(event.key)
        elif event.type in _MOUSE_EVENTS and self.stages:
            self.is_running |= self.controls.point(event, self.stages[0])
        elif event.type == pygame.WINDOWFOCUSLOST:
            self.is_running = False
        elif event.type == pygame.KEYDOWN and event.key not in self._held:
            self._held.add(event.key)
            if event.key in (pygame.K_r, pygame.K_n):
                self.episode += event.key == pygame.K_n
                self._begin()
            elif event.key == pygame.K_p:
                self.is_running = not self.is_running
            else:
                self.is_running |= self.controls.press(event.key)

    def update(self, seconds: float) -> None:
        pace = self.speed * self.drawing.human_steps_per_second
        self._time_owed += seconds * pace * self.is_running
        while self._time_owed >= 1 and not self.state.done:
            if self.controls.waits(self.state):
                self._time_owed = 0
                break
            self._now, self._time_owed = self._stepped(), self._time_owed - 1

    def sights(self) -> list[Sight]:
        """Return the person's game, and then the champion's."""
        sights = [sight_of_state(self.drawing.view, self.game, self.state)]
        if self._replay:
            sights.append(Sight(*sight_at(self.drawing.view, self._replay, self.steps)[:5]))
        return sights

    def draw(self, canvas: Canvas, area: Rect) -> None:
        drawing, sights, gap = self.drawing, self.sights(), canvas.px(panels.GAP)
        colours, names = (drawing.colour, _RIVAL), ("you", "champion")
        cards, stage = cut(area, "top", canvas.px(76), gap)
        if drawing.shares_stage:
            both = jax.tree.map(lambda *leaves: np.stack(leaves), *sights)
            self.stages = [panels.draw_shared_stage(canvas, stage, drawing, both, colours)]
        else:
            self.stages = [
                panels.draw_stage(canvas, part, drawing, sight, colour)
                for part, sight, colour in zip(
                    _shared(stage, len(sights), gap, drawing.aspect), sights, colours, strict=False
                )
            ]
        self.controls.draw(canvas, self.stages[0])
        span = self.stages[0].unionall(self.stages)
        cards.update(span.left, span.top - gap - cards.height, span.width, cards.height)
        for index, card in enumerate(_shared(cards, len(sights), gap, cards.width)):
            panels.draw_score(
                canvas, card, sights[index], drawing.unit, colours[index], names[index]
            )
        if sights[0].state.done or not self.is_running:
            advice = (
                "R to try again, N for a new episode" if self.state.done else self.controls.hint
            )
            panels.draw_notice(canvas, (span.centerx, span.bottom - canvas.px(50)), advice)


def _shared(area: Rect, count: int, gap: int, aspect: float) -> list[Rect]:
    """Return places side by side in the middle of `area`, none wider than `aspect` needs."""
    width = min((area.width + gap) // count - gap, round(area.height * aspect))
    left = area.centerx - (count * (width + gap) - gap) // 2
    return [Rect(left + i * (width + gap), area.top, width, area.height) for i in range(count)]
