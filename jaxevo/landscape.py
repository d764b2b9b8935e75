"""The landscape of a Jumpers scene, under its public name."""

from jaxevo.recipes.jumpers.landscape import Landscape, Survey, landscape

__all__ = ["Landscape", "Survey", "landscape"]
