"""Snake in plain Python, written from the rules alone, to judge the packed version by."""

import math

import numpy as np

STEPS = [(0, -1), (0, 1), (1, 0), (-1, 0)]
RAYS = [(-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0)]


class SnakeModel:
    def __init__(self, size, start, food):
        self.size, self.body, self.food = size, [tuple(start)] * 3, tuple(food)
        self.heading, self.eaten, self.moves, self.dead = STEPS[0], 0, 0, False

    @property
    def won(self):
        return len(self.body) == self.size**2

    @property
    def done(self):
        return self.dead or self.won or self.moves >= 200 + 100 * self.eaten

    def towards(self, step, distance=1):
        return self.body[0][0] + distance * step[0], self.body[0][1] + distance * step[1]

    def inside(self, cell):
        return 0 <= cell[0] < self.size and 0 <= cell[1] < self.size

    def is_free(self, cell):
        return self.inside(cell) and cell not in self.body

    def move(self, action, next_food):
        if self.towards(STEPS[action]) != self.body[1]:
            self.heading = STEPS[action]
        target = self.towards(self.heading)
        self.moves += 1
        self.dead = not self.is_free(target)
        if self.dead:
            return
        self.body.insert(0, target)
        if target != self.food:
            self.body.pop()
            return
        self.eaten += 1
        if not self.won:
            self.food = tuple(next_food)
            assert self.is_free(self.food)

    def look(self, ray):
        """Return the food flag, 1/distance of the body and 1/distance of the wall."""
        cells = [self.towards(ray, distance) for distance in range(1, self.size)]
        cells = [cell for cell in cells if self.inside(cell)]
        covered = set(self.body)
        body = next((d for d, cell in enumerate(cells, 1) if cell in covered), math.inf)
        return self.food in cells, 1 / body, 1 / (len(cells) + 1)

    def rays(self):
        return [value for ray in RAYS for value in self.look(ray)]

    def turns(self):
        """Return the steps to the snake's left, ahead and to its right."""
        dx, dy = self.heading
        return [(dy, -dx), (dx, dy), (-dy, dx)]

    def relative(self):
        left, ahead, right = steps = self.turns()
        walls = [round(1 / self.look(step)[2]) for step in steps]
        to_food = np.subtract(self.food, self.body[0])
        return [
            *(distance == 1 for distance in walls),
            *(1 if distance % 2 else -1 for distance in walls[:2]),
            1 if left[0] == 0 else -1,
            *(0 if self.is_free(self.towards(step)) else 3 for step in steps),
            *np.sign([to_food @ ahead, to_food @ right]),
            4 * self.eaten / self.size**2 - 1,
        ]

    def streets(self):
        (x, y), steps = self.body[0], self.turns()
        allowed = [(-1, 0) if y % 2 else (1, 0), (0, 1) if x % 2 else (0, -1)]
        cells = [self.towards(step) for step in steps]
        distances = [np.abs(np.subtract(cell, self.food)).sum() for cell in [(x, y), *cells]]
        return [
            *(0 if self.is_free(cell) else 3 for cell in cells),
            *(0 if step in allowed else 3 for step in steps),
            *(all(map(self.is_free, self.square_entered(cell))) for cell in cells),
            *(distance < distances[0] for distance in distances[1:]),
            4 * self.eaten / self.size**2 - 1,
        ]

    def square_entered(self, cell):
        corners = [(cell[0] - left, cell[1] - up) for left in (0, 1) for up in (0, 1)]
        squares = [
            [(x, y), (x + 1, y), (x, y + 1), (x + 1, y + 1)] for x, y in corners if x % 2 == y % 2
        ]
        (square,) = [square for square in squares if self.body[0] not in square]
        return square


def referee(record):
    """Replay a recorded episode, and return the model at its end."""
    model = SnakeModel(record["size"], record["start"], record["foods"][0])
    foods = [*record["foods"], None]
    for action in record["actions"]:
        assert not model.done
        model.move(action, foods[model.eaten + 1])
    assert model.done
    return model
