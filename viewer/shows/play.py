"""A person at play, alone, beside a champion on the same episode, or in a duel."""

import collections
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pygame
from pygame import Rect
from pygame.event import Event

from games_jax import Game
from games_jax.component import LARGEST_COUNT
from games_jax.game import first_state, is_two_player, next_state, title_of
from games_jax.native import call_natively
from games_jax.two_players import two_player_rules
from jaxevo import Champion, JaxevoError
from jaxevo.champions.champion import opponent_for
from jaxevo.champions.match import key_of_test_episode
from jaxevo.champions.opponents import rules_for_duels
from jaxevo.evaluation.duels import RANDOM, Duel, Person, Players, Team, first_players_legal_actions
from jaxevo.evaluation.episode import Episode, advance, begin
from viewer import theme
from viewer.canvas import Canvas, cut
from viewer.games import drawing_of
from viewer.games.drawing import shares_world
from viewer.shows import panels
from viewer.shows.trail import Trail
from viewer.sight import Sight, shown_game, sight_at, sight_of_state

_MOUSE_EVENTS = (pygame.MOUSEBUTTONDOWN, pygame.MOUSEMOTION, pygame.MOUSEBUTTONUP)


class _Opponent(NamedTuple):
    """Somebody in the same world as the person."""

    duel: Duel
    team: Team

    def with_person(self, action: Any) -> Players:
        return Players.of(self.duel, [Person(action)], [self.team])


@jax.jit
def _step(game: Game, opponent: _Opponent | None, episode: Episode, action: Any) -> Episode:
    def step(game: Game, opponent: _Opponent | None, episode: Episode, action: Any) -> Episode:
        if opponent:
            players = opponent.with_person(action)
            return advance(game, players, players.decode(jnp.zeros(players.genes)), episode)[0]
        state = next_state(game, episode.state, action)
        return episode._replace(state=state, steps=episode.steps + 1)

    return call_natively(step, game, opponent, episode, action)


@jax.jit
def _begin(game: Game, opponent: _Opponent | None, key: Any) -> Episode:
    if opponent:
        return begin(game, opponent.with_person(0), key)
    return Episode(first_state(game, key), (), jnp.int32(0), jnp.int32(LARGEST_COUNT))


@jax.jit
def _choices(game: Game, state: Any) -> tuple[Any, Any]:
    """Tell whether the person is to move, and which actions are legal."""
    is_due = game.is_first_players_turn(state) if isinstance(game, Duel) else True
    return is_due, first_players_legal_actions(game, state)


class PlayShow:
    """Waits for the first key, and runs until the person's game ends."""

    def __init__(
        self, game: Game, rival: Champion | str | None, seed: int, speed: float = 1
    ) -> None:
        """In a game with duels the rival is an opponent, and may be a scripted player's name."""
        self.seed, self.speed, self.rival, self._opponent = seed, speed, None, None
        if rules := two_player_rules(game) if rival or is_two_player(game) else None:
            self.drawing = drawing_of(shown_game(Duel(rules)))
            duel = Duel(rules_for_duels(self.drawing.human_game()))
            self.game: Game = duel
            self._opponent = _Opponent(duel, opponent_for(duel.rules, rival or RANDOM))
        else:
            assert not isinstance(rival, str)
            self.rival, self.drawing = rival, drawing_of(game)
            self.game = self.drawing.human_game()
        self.episode, self._held = 0, set[int]()
        self.stages: list[Rect] = []
        self._begin()
        self._action = self.controls.action(self._held)
        _step(self.game, self._opponent, self._now, self._action)  # compile now, not at a key
        self._begin()

    @property
    def state(self) -> Any:
        """The person's game."""
        return self._now.state.inner if self._opponent else self._now.state

    @property
    def steps(self) -> int:
        """The moves made so far."""
        return int(self._now.steps)

    def _begin(self) -> None:
        controls = self.drawing.controls()
        if controls is None:
            raise JaxevoError(f"{self.title} has no keyboard controls. Try `jaxevo watch`.")
        self.controls, self.is_running = controls, False
        key = key_of_test_episode(self.game, self.episode, self.seed)
        self._now = _begin(self.game, self._opponent, key)
        self._time_owed = 0.0
        self._replay = self.rival and self.rival.replay(self.episode, seed=self.seed)
        self._recent = collections.deque([self._now], self.drawing.trail_steps + 1)
        looks = [self._own_sight, self._rivals_sight] if self._replay else [self._own_sight]
        self._trails = [Trail(self.drawing, look) for look in looks]

    @property
    def title(self) -> str:
        return title_of(self.drawing.game)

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
        while self._time_owed >= 1 and not self._now.is_over:
            if not self._has_decided():
                self._time_owed = 0
                break
            self._now = _step(self.game, self._opponent, self._now, self._action)
            self._recent.append(self._now)
            self._time_owed -= 1

    def _has_decided(self) -> bool:
        """Take the person's next action, if one is due. An illegal one is passed over."""
        is_due, legal = jax.device_get(_choices(self.game, self._now.state))
        if not is_due:
            return True
        if self.controls.waits(self.state):
            return False
        self._action = self.controls.action(self._held)
        return legal is None or bool(legal[self._action])

    def sights(self) -> list[Sight]:
        """Return the person's game, and then the champion's."""
        return [trail.sight_at(self.steps) for trail in self._trails]

    def _own_sight(self, step: int) -> Sight:
        episode = self._recent[step - self.steps - 1]
        sight = sight_of_state(self.drawing.view, self.game, episode.state)
        return sight._replace(is_over=np.asarray(episode.is_over))

    def _rivals_sight(self, step: int) -> Sight:
        assert self._replay
        seen = sight_at(self.drawing.view, self._replay, step)
        return Sight(seen.state, seen.view, seen.fitness, seen.is_over, seen.has_won)

    def draw(self, canvas: Canvas, area: Rect) -> None:
        drawing, sights, gap = self.drawing, self.sights(), canvas.px(panels.GAP)
        colours, names = (theme.current(drawing.colour), theme.RIVAL), ("you", "champion")
        cards, stage = cut(area, "top", canvas.px(76), gap)
        if shares_world(drawing):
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
        if sights[0].is_over or not self.is_running:
            advice = (
                "R to try again, N for a new episode" if sights[0].is_over else self.controls.hint
            )
            panels.draw_notice(canvas, (span.centerx, span.bottom - canvas.px(50)), advice)


def _shared(area: Rect, count: int, gap: int, aspect: float) -> list[Rect]:
    """Return places side by side in the middle of `area`, none wider than `aspect` needs."""
    width = min((area.width + gap) // count - gap, round(area.height * aspect))
    left = area.centerx - (count * (width + gap) - gap) // 2
    return [Rect(left + i * (width + gap), area.top, width, area.height) for i in range(count)]
