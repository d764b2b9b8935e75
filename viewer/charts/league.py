"""A league's cross-play table, beside its ratings."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxevo.leagues.cross_play import LeagueTable
from jaxevo.plugins import Theme
from viewer import theme
from viewer.charts.figures import colour_map, hex_colour, styled

_MOST_LABELLED, _LONGEST_NAME = 24, 40


def league_figure(table: LeagueTable, palette: Theme) -> Figure:
    """Draw each row's share of the points against each column, and each row's Elo rating."""
    count = len(table.names)
    side = float(np.clip(0.34 * count + 1.5, 3.7, 14))
    title = f"{table.game}: {table.episodes:,} duels between each two"
    size = 0.75 * side + 2, side
    with theme.using(palette), styled(1, 2, title, size) as (figure, (results, ratings)):
        results.get_gridspec().set_width_ratios([5, 3])  # type: ignore[union-attr]
        _draw_results(results, table)
        margins = table.elo - table.elo_low, table.elo_high - table.elo
        ratings.errorbar(table.elo, range(count), xerr=margins, fmt="o", markersize=5)
        ratings.set(xlabel="Elo rating", ylim=results.get_ylim(), title="Rating, and 95% interval")
        ratings.set_yticks(range(count), range(1, count + 1), fontsize=9)  # type: ignore[arg-type]
    return figure


def _draw_results(axes: Axes, table: LeagueTable) -> None:
    places, shares = range(len(table.names)), table.shares
    lost_to_won = colour_map(theme.CORAL, theme.RAISED, theme.TEAL)
    axes.imshow(shares, cmap=lost_to_won, vmin=0, vmax=1, aspect="auto")
    names = [
        name if len(name) <= _LONGEST_NAME else f"…{name[-_LONGEST_NAME:]}" for name in table.names
    ]
    axes.set_yticks(places, [f"{name} ({n})" for n, name in enumerate(names, 1)], fontsize=9)
    axes.set_xticks(places, [str(place + 1) for place in places], fontsize=9)
    axes.set(xlabel="opponent", title="Points won by the row, in percent")
    axes.grid(False)
    if len(places) > _MOST_LABELLED:
        return
    for (row, column), share in np.ndenumerate(shares):
        if row != column:
            ink = hex_colour(theme.BACKGROUND if abs(share - 0.5) > 0.3 else theme.TEXT)
            axes.text(
                column, row, f"{100 * share:.0f}", ha="center", va="center", size=8, color=ink
            )
