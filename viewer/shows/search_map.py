"""The plans that a run has tried, by their first two numbers, such as a throw's angle and force."""

from collections.abc import Sequence

import numpy as np
import pygame
from pygame import Rect

from games_jax.game import Dial
from jaxevo.champions import Blueprint
from jaxevo.policies.plan import ActionPlan
from jaxevo.runs import RunFolder
from jaxevo.runs.history import read_history
from jaxevo.storage import reading_arrays
from viewer import theme
from viewer.canvas import Canvas, cut
from viewer.shows.axes import Axes
from viewer.shows.card import CachedCard
from viewer.shows.landscape import surveyed
from viewer.shows.logs import sampled_columns
from viewer.theme import Colour

_MOST_TRIES = 2048
_SHADES = 24
_LANDSCAPE_FADE = 0.35  # toward the card's colour, so that the tries stand out


class SearchMap:
    """`tries` has a row for each: its two numbers, and its fitness.

    They lie on the `landscape`, if there is one: the fitness of a grid of cells, as [across, up].
    """

    def __init__(self, across: Dial, up: Dial, landscape: np.ndarray | None = None) -> None:
        self._dials, self.tries, self.landscape = (across, up), np.zeros((0, 3)), landscape
        self._has_log = False
        self._card = CachedCard()

    def read(self, run: RunFolder, blueprint: Blueprint) -> None:
        """Take what the run has saved, after its log of tries or else what was seen before."""
        self._has_log, earlier = run.tries.exists(), self.tries
        if self._has_log:
            names = [*(dial.name for dial in self._dials), "fitness"]
            earlier = sampled_columns(run.tries, names, _MOST_TRIES)
        tries = np.vstack([earlier, *_saved_tries(run, blueprint)]).astype(np.float32)
        tries = tries[np.isfinite(tries).all(axis=1)]
        firsts = np.sort(np.unique(tries[:, :2], axis=0, return_index=True)[1])
        self.tries = tries[firsts][-_MOST_TRIES:]
        self._card.forget()

    def draw(
        self, canvas: Canvas, area: Rect, on_show: np.ndarray, colours: Sequence[Colour]
    ) -> None:
        """Draw the card, with a ring around each genome that is on show."""
        self._card.draw(canvas, area, self._paint)
        places = self.axes(canvas, area).at(on_show[:, 0], on_show[:, 1])
        for place, colour in reversed(list(zip(places, colours, strict=True))):
            canvas.ring(place, canvas.px(8) + 1, theme.PANEL, canvas.px(2) + 2)
            canvas.ring(place, canvas.px(8), colour, canvas.px(2))

    def axes(self, canvas: Canvas, card: Rect) -> Axes:
        """Return where the tries lie on a card."""
        plot = cut(canvas.inset(card, 16), "top", canvas.px(48))[1]
        plot = cut(cut(plot, "bottom", canvas.px(32))[1], "left", canvas.px(40))[1]
        across, up = ((dial.low, max(dial.high, dial.low + 1e-3)) for dial in self._dials)
        return Axes(cut(plot, "right", canvas.px(8))[1], across, up)

    def _paint(self, canvas: Canvas) -> None:
        inner, axes = canvas.panel(canvas.area), self.axes(canvas, canvas.area)
        title = "the search" if len(self.tries) or self.landscape is None else "the landscape"
        heading = canvas.text(title, inner.topleft, 15, anchor="topleft", bold=True)
        across, up = (dial.name.replace("_", " ") for dial in self._dials)
        canvas.text(across, (axes.area.centerx, inner.bottom), 12, theme.MUTED, anchor="center")
        canvas.text(up, (inner.left, inner.top + canvas.px(32)), 12, theme.MUTED)
        axes.draw(canvas)
        ground = np.zeros(0) if self.landscape is None else self.landscape
        known = np.concatenate([self.tries[:, 2], ground[np.isfinite(ground)]])
        if not len(known):
            return
        _draw_legend(canvas, inner.right, heading.centery)
        if ground.size:
            _draw_landscape(canvas, axes.area, _shares(ground, known))
        elif not self._has_log:
            below = inner.right, inner.top + canvas.px(32)
            canvas.text("log_tries keeps more", below, 12, theme.MUTED, anchor="midright")
        x, y, fitness = self.tries[np.argsort(self.tries[:, 2])].T  # the best go on top
        radius = canvas.px(4.5 if len(fitness) < 400 else 3)
        for place, share in zip(axes.at(x, y), _shares(fitness, known).tolist(), strict=True):
            canvas.disc(place, radius + 1, theme.PANEL)
            canvas.disc(place, radius, shade_of(share))


def search_map_for(game: object, policy: object) -> SearchMap | None:
    """Return a map with no tries yet, if the policy is a plan with at least two numbers."""
    if isinstance(policy, ActionPlan) and policy.genes >= 2:
        return SearchMap(policy.gene_dials[0], policy.gene_dials[1], surveyed(game, policy))
    return None


def shade_of(share: float) -> Colour:
    """Return the colour of a fitness, from 0 for the worst to 1 for the best."""
    share = round(share * _SHADES) / _SHADES  # each shade of disc is cached
    if share < 0.5:
        return theme.mix(theme.mix(theme.BLUE, theme.PANEL, 0.5), theme.TEAL, 2 * share)
    return theme.mix(theme.TEAL, theme.AMBER, 2 * share - 1)


def _shares(fitness: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Return where each fitness lies, from 0 at the worst that is known to 1 at the best."""
    return (fitness - known.min()) / np.ptp(known) if np.ptp(known) else 0 * fitness + 0.5


def _draw_landscape(canvas: Canvas, area: Rect, shares: np.ndarray) -> None:
    picture = pygame.Surface(shares.shape)
    picture.fill(theme.PANEL)
    for (x, y), share in np.ndenumerate(shares[:, ::-1]):
        if np.isfinite(share):
            picture.set_at((x, y), theme.mix(shade_of(share), theme.PANEL, _LANDSCAPE_FADE))
    canvas.surface.blit(pygame.transform.scale(picture, area.size), area)


def _saved_tries(run: RunFolder, blueprint: Blueprint) -> list[np.ndarray]:
    champions = read_history(run.history, {}, blueprint) if run.history.exists() else []
    tries = [np.array([*one.genome[:2], one.validation_fitness], float) for one in champions]
    if run.generation.exists():
        with reading_arrays(run.generation, "generation") as (arrays, _):
            tries.append(np.column_stack([arrays["genomes"][:, :2], arrays["fitness"]]))
    return tries


def _draw_legend(canvas: Canvas, right: int, y: int) -> None:
    x = canvas.text("better", (right, y), 12, theme.MUTED, anchor="midright").left
    for share in np.linspace(1, 0, 5).tolist():
        x -= canvas.px(12)
        canvas.disc((x, y), canvas.px(4.5), shade_of(share))
    canvas.text("worse", (x - canvas.px(12), y), 12, theme.MUTED, anchor="midright")
