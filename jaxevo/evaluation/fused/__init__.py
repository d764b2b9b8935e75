"""One GPU kernel that plays whole episodes, derived from a game's own `step`.

`words` turns an episode into a row of integers, and `scalars` turns a step into arithmetic on
single numbers, which a thread keeps in registers. `kernel` runs that, and `playing` joins them.
"""

from jaxevo.evaluation.fused.playing import play_fused

__all__ = ["play_fused"]
