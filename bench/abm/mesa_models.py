"""The rules of docs/bundled-models.md, written for Mesa 3.

Each takes the parameters of the Tickwood model of the same name, and `columns()` gives its state
under Tickwood's column names. The spaces are those of `mesa.space`, which ran these models faster
than `mesa.discrete_space` and the experimental continuous space did.
"""

import math
from typing import Any

import mesa
import numpy as np
from mesa.space import ContinuousSpace, MultiGrid, PropertyLayer, SingleGrid

Columns = dict[str, list[float]]


class Bird(mesa.Agent):  # type: ignore[misc]
    def __init__(self, model: "Boids") -> None:
        super().__init__(model)
        angle = self.random.uniform(0, math.tau)
        self.heading = (math.cos(angle), math.sin(angle))

    def step(self) -> None:
        model = self.model
        space = model.space
        x, y = self.pos
        urge_x = urge_y = 0.0
        others = [b for b in space.get_neighbors(self.pos, model.sight) if b is not self]
        for other in others:
            dx = math.remainder(other.pos[0] - x, space.width)
            dy = math.remainder(other.pos[1] - y, space.height)
            pull = model.cohere
            if math.hypot(dx, dy) < model.separation:
                pull -= model.separate
            urge_x += pull * dx + model.match * other.heading[0]
            urge_y += pull * dy + model.match * other.heading[1]
        dx = self.heading[0] + urge_x / max(len(others), 1)
        dy = self.heading[1] + urge_y / max(len(others), 1)
        if length := math.hypot(dx, dy):
            self.heading = (dx / length, dy / length)
        dx, dy = self.heading
        space.move_agent(self, (x + dx * model.speed, y + dy * model.speed))


class Boids(mesa.Model):  # type: ignore[misc]
    def __init__(
        self,
        seed: int,
        birds: int = 200,
        width: float = 100,
        height: float = 100,
        sight: float = 5,
        speed: float = 1,
        separation: float = 1,
        cohere: float = 0.03,
        separate: float = 0.015,
        match: float = 0.05,
    ) -> None:
        super().__init__(seed=seed)
        self.sight, self.speed, self.separation = sight, speed, separation
        self.cohere, self.separate, self.match = cohere, separate, match
        self.space = ContinuousSpace(width, height, torus=True)
        for _ in range(birds):
            place = (self.random.uniform(0, width), self.random.uniform(0, height))
            self.space.place_agent(Bird(self), place)

    def step(self) -> None:
        self.agents.shuffle_do("step")

    def columns(self) -> Columns:
        return {
            "position__x": [bird.pos[0] for bird in self.agents],
            "position__y": [bird.pos[1] for bird in self.agents],
            "heading__x": [bird.heading[0] for bird in self.agents],
            "heading__y": [bird.heading[1] for bird in self.agents],
        }


class Resident(mesa.Agent):  # type: ignore[misc]
    def __init__(self, model: "Schelling", group: int) -> None:
        super().__init__(model)
        self.group = group
        self.happy = False

    def step(self) -> None:
        model = self.model
        alike = 0
        for other in model.grid.iter_neighbors(self.pos, moore=True, radius=model.radius):
            if other.group == self.group:
                alike += 1
        self.happy = alike >= model.needed
        if not self.happy:
            model.grid.move_to_empty(self)


class Schelling(mesa.Model):  # type: ignore[misc]
    def __init__(
        self,
        seed: int,
        agents: int = 1000,
        width: int = 40,
        height: int = 40,
        radius: int = 1,
        needed: int = 3,
    ) -> None:
        super().__init__(seed=seed)
        self.radius, self.needed = radius, needed
        self.grid = SingleGrid(width, height, torus=False)
        for i, cell in enumerate(self.random.sample(range(width * height), agents)):
            self.grid.place_agent(Resident(self, i % 2), divmod(cell, height))

    def step(self) -> None:
        self.agents.shuffle_do("step")

    def columns(self) -> Columns:
        return {
            "position__x": [resident.pos[0] for resident in self.agents],
            "position__y": [resident.pos[1] for resident in self.agents],
            "resident__group": self.agents.get("group"),
            "resident__happy": self.agents.get("happy"),
        }


class Animal(mesa.Agent):  # type: ignore[misc]
    def __init__(self, model: "WolfSheep", place: tuple[int, int], energy: float) -> None:
        super().__init__(model)
        self.energy = energy
        model.grid.place_agent(self, place)

    def eat(self) -> None:
        raise NotImplementedError

    def step(self) -> None:
        grid = self.model.grid
        grid.move_agent(self, self.random.choice(grid.get_neighborhood(self.pos, moore=True)))
        self.energy -= 1
        self.eat()
        if self.energy < 0:
            self.die()
        elif self.random.random() < self.model.birth[type(self)]:
            self.energy /= 2
            type(self)(self.model, self.pos, self.energy)

    def die(self) -> None:
        self.model.grid.remove_agent(self)
        self.remove()


class Sheep(Animal):
    def eat(self) -> None:
        model = self.model
        if model.countdown.data[self.pos] == 0:
            model.countdown.data[self.pos] = model.regrowth
            self.energy += model.sheep_gain


class Wolf(Animal):
    def eat(self) -> None:
        if prey := [other for other in self.model.grid[self.pos] if isinstance(other, Sheep)]:
            self.random.choice(prey).die()
            self.energy += self.model.wolf_gain


class WolfSheep(mesa.Model):  # type: ignore[misc]
    def __init__(
        self,
        seed: int,
        sheep: int = 60,
        wolves: int = 40,
        width: int = 25,
        height: int = 25,
        regrowth: int = 20,
        sheep_birth: float = 0.2,
        wolf_birth: float = 0.1,
        sheep_gain: float = 5,
        wolf_gain: float = 13,
    ) -> None:
        super().__init__(seed=seed)
        self.regrowth, self.sheep_gain, self.wolf_gain = regrowth, sheep_gain, wolf_gain
        self.birth = {Sheep: sheep_birth, Wolf: wolf_birth}
        self.grid = MultiGrid(width, height, torus=False)
        self.countdown = PropertyLayer("countdown", width, height, np.int32(0), np.int32)
        growing = self.rng.random((width, height)) < 0.5
        self.countdown.data[:] = growing * self.rng.integers(1, regrowth + 1, (width, height))
        for species, count, gain in (Sheep, sheep, sheep_gain), (Wolf, wolves, wolf_gain):
            for _ in range(count):
                place = (self.random.randrange(width), self.random.randrange(height))
                species(self, place, self.random.uniform(0, 2 * gain))

    def step(self) -> None:
        self.agents.shuffle_do("step")
        self.countdown.data -= self.countdown.data > 0

    def columns(self) -> Columns:
        return {
            "sheep": [1 for animal in self.agents if isinstance(animal, Sheep)],
            "wolf": [1 for animal in self.agents if isinstance(animal, Wolf)],
            "energy__value": self.agents.get("energy"),
            "grass__countdown": self.countdown.data.ravel().tolist(),
        }


MODELS: dict[str, Any] = {"boids": Boids, "schelling": Schelling, "wolfsheep": WolfSheep}
