"""`python -m jaxevo`."""

from jaxevo.cli import main

raise SystemExit(main())
