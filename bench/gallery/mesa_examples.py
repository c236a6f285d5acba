"""The examples in the installed Mesa package, with the gallery's parameters and metrics.

Nothing here has a rule of its own. Each function makes Mesa's model, and says how to step it and
how to read from it what the model file of the same name measures.
"""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from mesa import examples
from mesa.experimental.devs import ABMSimulator
from numpy.typing import NDArray

GALLERY = Path(__file__).resolve().parents[2] / "models/gallery"


@dataclass(frozen=True)
class Example:
    step: Callable[[], object]
    measure: Callable[[], dict[str, float]]


def collected(model: Any, **columns: str) -> Callable[[], dict[str, float]]:
    """Reads the latest values that Mesa's data collector has."""
    return lambda: {ours: model.datacollector.model_vars[its][-1] for ours, its in columns.items()}


def renamed(params: dict[str, Any], **names: str) -> dict[str, Any]:
    return {names.get(name, name): value for name, value in params.items()}


def boltzmann(seed: int, **params: Any) -> Example:
    model = examples.BoltzmannWealth(seed=seed, **params)
    return Example(model.step, collected(model, gini="Gini"))


def virus(seed: int, **params: Any) -> Example:
    random.seed(seed)  # from which it draws its graph
    names = {"n": "num_nodes", "outbreak": "initial_outbreak_size"}
    model = examples.VirusOnNetwork(seed=seed, **renamed(params, **names))
    states = collected(model, susceptible="Susceptible", infected="Infected", resistant="Resistant")
    return Example(model.step, states)


def segregation(seed: int, **params: Any) -> Example:
    model = examples.Schelling(seed=seed, **params)
    return Example(model.step, collected(model, happy="happy", population="population"))


def predators(seed: int, **params: Any) -> Example:
    names = {"sheep": "initial_sheep", "wolves": "initial_wolves"}
    names |= {"regrowth": "grass_regrowth_time", "wolf_gain": "wolf_gain_from_food"}
    simulator = ABMSimulator()
    model = examples.WolfSheep(seed=seed, simulator=simulator, **renamed(params, **names))
    animals = collected(model, sheep="Sheep", wolves="Wolves")

    def measure() -> dict[str, float]:
        # The collector counts the grass before the events that grow it.
        grass = sum(getattr(agent, "fully_grown", False) for agent in model.agents)
        return animals() | {"grass": grass}

    return Example(lambda: simulator.run_for(1), measure)


def flocking(seed: int, **params: Any) -> Example:
    model = examples.BoidFlockers(seed=seed, **renamed(params, n="population_size"))

    def measure() -> dict[str, float]:
        return {"alignment": math.hypot(*np.mean([bird.direction for bird in model.agents], 0))}

    return Example(model.step, measure)


def epstein(seed: int, **params: Any) -> Example:
    names = {"cops": "cop_density", "vision": "citizen_vision", "longest_term": "max_jail_term"}
    model = examples.EpsteinCivilViolence(seed=seed, **renamed(params, **names))
    return Example(
        model.step, collected(model, quiet="quiet", active="active", arrested="arrested")
    )


def landscape(side: int) -> NDArray[np.int64]:
    """Mesa's map of sugar, enlarged to a side that is a multiple of its own."""
    sugar = np.loadtxt(Path(examples.__file__).parent / "advanced/sugarscape_g1mt/sugar-map.txt")
    return np.kron(sugar, np.ones((side // len(sugar),) * 2)).astype(np.int64)


def sugarscape(seed: int, n: int = 200, side: int = 50) -> Example:
    with mock.patch("numpy.genfromtxt", return_value=landscape(side).astype(float)):
        model = examples.SugarscapeG1mt(side, side, n, seed=seed)
    measure = collected(model, traders="#Traders", volume="Trade Volume", price="Price")
    return Example(model.step, measure)


def on_mesas_landscape(model_file: str, side: int, folder: Path) -> Path:
    """Writes the sugarscape again in `folder`, with its sugar from Mesa's map."""
    np.savetxt(folder / "sugar.txt", landscape(side), "%d")
    before, rest = model_file.split("  most_sugar:")
    after = rest[rest.index("  most_spice:") :]
    path = folder / "sugarscape.yaml"
    path.write_text(f"{before}  most_sugar: {{type: u8, file: sugar.txt}}\n{after}")
    return path


EXAMPLES: dict[str, Callable[..., Example]] = {
    make.__name__: make
    for make in (boltzmann, virus, segregation, predators, flocking, epstein, sugarscape)
}
