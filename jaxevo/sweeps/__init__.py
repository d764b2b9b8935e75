"""Many runs over settings and seeds, on this machine or a Dask cluster."""

from jaxevo.sweeps.run import SweepResult, sweep

__all__ = ["SweepResult", "sweep"]
