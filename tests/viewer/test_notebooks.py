"""What a notebook shows, in a real kernel."""

import base64
import io
import re

import nbformat
from nbclient import NotebookClient
from PIL import Image

from jaxevo import notebook
from tests.support import EXAMPLES


def pictures_in(html):
    encoded = re.findall(r'base64,([^"]*)"', html)
    return [Image.open(io.BytesIO(base64.b64decode(one))) for one in encoded]


def test_the_tour_runs_and_shows_bars_tables_and_pictures(tmp_path):
    tour = nbformat.read(EXAMPLES / "tour.ipynb", as_version=4)
    NotebookClient(tour, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    cells = [cell.outputs for cell in tour.cells if cell.cell_type == "code"]
    assert "Warning" not in str([one for cell in cells for one in cell if "text" in one])
    run, champion, generation, sweep, figure, archive = (cell[-1].data for cell in cells)
    for shown, rows in ((run, 1), (generation, 10), (sweep, 2), (archive, 10)):
        assert shown["text/html"].count("<tr>") == 1 + rows
        assert len(pictures_in(shown["text/html"])) == 1
    assert pictures_in(champion["text/html"])[0].n_frames > 25
    assert len(champion["text/html"]) < 2_000_000
    assert "image/png" in figure

    training, trials = (
        next(one.data for one in cells[place] if "<progress" in str(one)) for place in (0, 3)
    )
    assert training["text/plain"].startswith("gen 30 ")
    assert len(pictures_in(training["text/html"])) == 1
    assert trials["text/plain"] == "10 of 10 trials"


def test_text_in_a_table_stays_text():
    html = notebook.table(["<b>"], [["<script>$a$"]], "a & b")
    assert "<script>" not in html
    assert "<b>" not in html
    assert "a &amp; b" in html
