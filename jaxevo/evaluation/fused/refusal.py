"""The error for work that cannot become one kernel."""

from jaxevo.errors import JaxevoError


def refusal(cause: str) -> JaxevoError:
    """Return the error to raise."""
    return JaxevoError(f"layout: this run cannot be fused, because {cause}. Set layout to auto.")
