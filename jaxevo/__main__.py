"""`python -m jaxevo`."""

from jaxevo.cli import program

raise SystemExit(program())
