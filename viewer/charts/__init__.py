"""Charts of runs, sweeps, archives and landscapes."""
