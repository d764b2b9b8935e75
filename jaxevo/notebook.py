"""Tables, pictures and a live progress bar for notebooks, as HTML."""

import base64
import html
import io
import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS = 10
_LONGEST_CELL = 120


def table(header: Sequence[str], rows: Iterable[Sequence[Any]], caption: str = "") -> str:
    """Return a table, in which any text stays text."""
    head = "".join(f"<th>{_cell(name)}</th>" for name in header)
    body = "".join(f"<tr>{''.join(f'<td>{_cell(one)}</td>' for one in row)}</tr>" for row in rows)
    return _without_maths(f"<p>{html.escape(caption)}</p><table><tr>{head}</tr>{body}</table>")


def image(data: bytes, kind: str, description: str) -> str:
    """Return a PNG or a GIF, inline."""
    source = f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
    return f'<img alt="{html.escape(description)}" src="{source}">'


def picture(figure: "Figure", description: str) -> str:
    """Return a figure, inline."""
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=80)
    return image(file.getvalue(), "png", description)


class LiveBar:
    """A progress bar in a notebook's output, which needs nothing but the notebook's own IPython."""

    def __init__(self, text: str) -> None:
        from IPython.display import DisplayHandle

        self._handle = DisplayHandle()
        self._handle.display(self._drawn(text, 0, ""), raw=True)

    def update(self, text: str, share: float, beneath: str = "") -> None:
        """Show how much is done, which is 0 if that is unknown, above any other HTML."""
        self._handle.update(self._drawn(text, share, beneath), raw=True)

    @staticmethod
    def _drawn(text: str, share: float, beneath: str) -> dict[str, str]:
        value = f' value="{min(share, 1):.3f}"' if share else ""
        bar = f"<progress{value}></progress> {html.escape(text)}"
        return {"text/plain": text, "text/html": _without_maths(f"{bar}<br>{beneath}")}


def _cell(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float | np.floating):
        return f"{value:.6g}"
    with np.printoptions(precision=4, threshold=12, linewidth=_LONGEST_CELL):
        text = str(value)
    return html.escape(text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…")


def _without_maths(content: str) -> str:
    """A notebook would otherwise typeset whatever lies between two dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'
