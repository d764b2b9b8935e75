"""The landscape of a Jumpers scene."""
