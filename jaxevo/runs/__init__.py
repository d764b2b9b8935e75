"""The run folder: its checkpoint, metrics, history and archive."""

from jaxevo.runs.archive import SavedArchive, load_archive
from jaxevo.runs.folder import RunFolder
from jaxevo.runs.generation import Generation, load_generation
from jaxevo.runs.metrics import Row
from jaxevo.runs.plotting import plot
from jaxevo.runs.run import Run, load_run

__all__ = [
    "Generation",
    "Row",
    "Run",
    "RunFolder",
    "SavedArchive",
    "load_archive",
    "load_generation",
    "load_run",
    "plot",
]
