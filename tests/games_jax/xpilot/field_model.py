"""XPilot's gravity and the headings of its bases, one block at a time in plain Python.

It shares nothing with the product. A place is (x, y) in blocks, from the bottom left.
"""

import math

UP, DOWN, RIGHT, LEFT = (0, 1), (0, -1), (1, 0), (-1, 0)
HEADINGS = {RIGHT: 0, UP: 32, LEFT: 64, DOWN: 96}


def blocks_of(arena):
    return {
        (x, y): letter for y, row in enumerate(reversed(arena.rows)) for x, letter in enumerate(row)
    }


def gravity(arena):
    """Return each block's acceleration, as (x, y)."""
    options, blocks = arena.options, blocks_of(arena)
    field = {place: background(options, *place) for place in blocks}
    for (source_x, source_y), letter in blocks.items():
        if letter not in "+-<>imjk":
            continue
        for dx in range(-10, 11):
            for dy in range(-10, 11):
                place = on_map(options, source_x + dx, source_y + dy)
                if place in field:
                    x, y = force(letter, dx, dy)
                    field[place] = field[place][0] + x, field[place][1] + y
    return field


def on_map(options, x, y):
    return (x % options.map_width, y % options.map_height) if options.edge_wrap else (x, y)


def background(options, x, y):
    if not options.gravity_point_source:
        angle = math.radians(options.gravity_angle)
        return options.gravity * math.cos(angle), options.gravity * math.sin(angle)
    dx, dy = x - options.gravity_point[0], y - options.gravity_point[1]
    if options.edge_wrap:
        dx = min(dx, dx - options.map_width, dx + options.map_width, key=abs)
        dy = min(dy, dy - options.map_height, dy + options.map_height, key=abs)
    if dx == dy == 0:
        return 0, 0
    scale = options.gravity / math.hypot(dx, dy)
    return scale * dx, scale * dy


def force(letter, dx, dy):
    """Return what a gravity block adds to the block that lies (dx, dy) from it."""
    if dx == dy == 0:
        return {"i": (0, 2.7), "m": (0, -2.7), "j": (-2.7, 0), "k": (2.7, 0)}.get(letter, (0, 0))
    x, y = {
        "+": (dx, dy),
        "-": (-dx, -dy),
        ">": (dy, -dx),
        "<": (-dy, dx),
        "i": (0, abs(dx)),
        "m": (0, -abs(dx)),
        "j": (-abs(dy), 0),
        "k": (abs(dy), 0),
    }[letter]
    scale = 2.7 / math.hypot(dx, dy) ** 3
    return scale * x, scale * y


def base_headings(arena):
    """Return each base's heading, in steps."""
    blocks, field, headings = blocks_of(arena), gravity(arena), {}
    for (x, y), letter in blocks.items():
        if letter not in "_0123456789":
            continue
        pull_x, pull_y = field[x, y]
        way = min((UP, DOWN, RIGHT, LEFT), key=lambda way: way[0] * pull_x + way[1] * pull_y)
        attractors = [
            (dx, dy)
            for dx, dy in (UP, DOWN, RIGHT, LEFT)
            if blocks.get(on_map(arena.options, x + dx, y + dy)) == "$"
        ]
        if attractors and way not in attractors:
            way = attractors[0]
        headings[x, y] = HEADINGS[way]
    return headings
