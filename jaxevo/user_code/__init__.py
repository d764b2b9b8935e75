"""A user's own code: naming it, running it, telling when it has changed, and pointing into it."""

from jaxevo.user_code.references import Reference, is_reference
from jaxevo.user_code.tracebacks import place_in_user_code, place_of, pointed_at_user_code

__all__ = ["Reference", "is_reference", "place_in_user_code", "place_of", "pointed_at_user_code"]
