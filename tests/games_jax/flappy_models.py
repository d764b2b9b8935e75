"""Both Flappy games in exact arithmetic, as referees of records. They share no code with ours."""

from fractions import Fraction
from math import ceil


def referee_flappy(
    record, max_score, gravity=1300, flap_strength=400, speed=200, gap=130, pipe_spacing=300
):
    """Return the score, and the ticks that the flight lasts."""
    is_original = (gravity, flap_strength, speed, gap, pipe_spacing) == (1300, 400, 200, 130, 300)
    y, velocity, stride, score = (
        Fraction(300 + 20 * record["bird_index"]),
        0,
        Fraction(speed, 60),
        0,
    )
    for tick, action in enumerate(record["actions"]):
        left = 700 + pipe_spacing * score + stride * (max(score - 3, 0) - tick)
        centre = record["gap_centres"][score]
        velocity += Fraction(gravity, 60)
        moved = y + velocity / 60
        is_outside_gap = moved - 18 < centre - gap / 2 or moved + 18 > centre + gap / 2
        if (42 < left - stride < 168 and is_outside_gap) or not 0 <= y <= 610:
            return score, tick + 1
        velocity = -flap_strength if action else velocity
        score += left < 60 or (left == 60 and not (is_original and 2 <= score <= 28))
        y = moved
        if score == max_score:
            return score, tick + 1
    return score, None


def _rise(moves, has_jumped):
    if not has_jumped:
        return -ceil(Fraction(moves**2, 40))
    return 3 * moves if moves < 2 else (146 * (moves - 1) - 5 * (moves - 1) ** 2 - 1) // 200


def referee_flappy_gl(record, max_score, speed=4, gap=125, pipe_spacing=300):
    """Return the score, and the ticks that the flight lasts."""
    y, moves, has_jumped, waited, score = 200, 0, False, 0, 0
    for tick, action in enumerate(record["actions"]):
        left, opening = 550 + pipe_spacing * score - speed * (tick + 1), record["openings"][score]
        is_outside_gap = y - 5 < opening or y + 5 > opening + gap
        if y + 5 > 450 or y - 5 < 50 or (185 < left < 255 and is_outside_gap):
            return score, tick + 1
        y, moves = y + _rise(moves, has_jumped), moves + 1
        score += left <= 185
        if score == max_score:
            return score, tick + 1
        waited += 1
        if action:
            assert waited > 15
            moves, has_jumped, waited = 0, True, 0
    return score, None
