"""Many small worlds from Python, beside Gymnasium and plain Python.

Each contestant is a function that does one call's work. A rate is the median of five rounds, and a
round gives each contestant a turn, so that a busy machine slows them all alike. A step takes random
actions in, gives float32 observations out, and resets the episodes that ended. An expansion forks a
random node of a tree, pushes its cart, steps it and reads it. Nothing is timed until the sides have
been seen to agree. With a word, only the rows that have it in their names are run.
"""

import itertools
import math
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import tickwood as tw
from numpy.typing import NDArray

Array = NDArray[Any]
Call = Callable[[], object]

HERE = Path(__file__).parent
ROUNDS, SECONDS_A_TURN = 5, 0.2
TREE_NODES = 1 << 16
CART = ["cart.x", "cart.speed", "cart.angle", "cart.spin"]
CARTPOLE = (HERE / "../../models/gallery/cartpole.yaml").read_text()
RANDOM = np.random.default_rng(1)


@dataclass(frozen=True)
class Task:
    model: Any
    actions: str | list[str]
    draw: Callable[[int], Array]  # actions for so many worlds
    seen: list[str]
    reward: str
    ended: str
    peer: str = ""  # Gymnasium's name for it
    state: list[str] = field(default_factory=list)  # as Gymnasium keeps it


def pushes(count: int) -> Array:
    return RANDOM.integers(0, 2, count)


def cartpole(model: Any = "cartpole") -> Task:
    return Task(
        model, "cart.push", pushes, CART, "1.0", "fallen > 0 or tick >= 500", "CartPole-v1", CART
    )


PENDULUM = Task(
    HERE / "pendulum.yaml",
    "rod.torque",
    lambda count: RANDOM.uniform(-2, 2, (count, 1)).astype(np.float32),
    ["sum(cos(rod.angle))", "sum(sin(rod.angle))", "rod.spin"],
    "rod.reward",
    "tick >= 200",
    "Pendulum-v1",
    ["rod.angle", "rod.spin"],
)
MOUNTAIN_CAR = Task(
    HERE / "mountaincar.yaml",
    "car.gear",
    lambda count: RANDOM.integers(0, 3, count),
    ["car.x", "car.speed"],
    "-1.0",
    "any(car.x >= 0.5) or tick >= 200",
    "MountainCar-v0",
    ["car.x", "car.speed"],
)
CHASE = Task(
    HERE / "chase.yaml",
    ["hunter.x", "hunter.y"],
    lambda count: RANDOM.uniform(-1, 1, (count, 3, 2)).astype(np.float32),
    ["position.x", "position.y", "velocity.x", "velocity.y"],
    "catches",
    "tick >= 100",
)


def make_batch(task: Task, count: int, threads: int = 1) -> tw.Batch:
    seen = tw.Columns(task.seen, dtype=np.float32)
    outputs: dict[str, Any] = {"seen": seen, "reward": task.reward, "ended": task.ended}
    return tw.Batch(task.model, count, actions=task.actions, outputs=outputs, threads=threads)


# Steps


def check_steps(task: Task) -> None:
    """A batch's world follows Gymnasium from the same start, and ends as it would alone."""
    batch = make_batch(task, 8)
    alone = tw.World(task.model, seed=7)
    batch.step(steps=5)
    alone.run(5)
    assert batch[7].hash == alone.hash
    if task.peer:
        batch.reset()
        peer: Any = gym.make(task.peer).unwrapped
        peer.reset(seed=0)
        peer.state = batch.measure(task.state)[0]
        for _ in range(6):
            actions = task.draw(8)
            ours, theirs = batch.step(actions), peer.step(actions[0])
            assert np.allclose(ours["seen"][0], theirs[0], atol=1e-6)
            assert np.isclose(ours["reward"][0], theirs[1])


def our_steps(task: Task, count: int, threads: int, side_by_side: bool) -> Call:
    check_steps(task)
    batch = make_batch(task, count, threads)
    actions = itertools.cycle([task.draw(count) for _ in range(61)])
    seeds = np.arange(count, dtype=np.uint64)

    def step() -> None:
        ended = batch.step(next(actions))["ended"].nonzero()[0]
        if len(ended):
            seeds[ended] = fresh = seeds[ended] + np.uint64(count)
            batch.reset(ended, fresh)

    batch.step(next(actions))
    assert (batch.why_slow is None) == side_by_side, batch.why_slow
    return step


def their_steps(task: Task, count: int, mode: str) -> Call:
    envs = gym.make_vec(task.peer, count, vectorization_mode=mode)
    envs.reset(seed=0)
    actions = itertools.cycle([task.draw(count) for _ in range(61)])
    return lambda: envs.step(next(actions))


# Tree search

Node = tuple[float, float, float, float]


def expand(node: Node, push: int) -> Node:
    x, speed, angle, spin = node
    lean, rise = math.sin(angle), math.cos(angle)
    shove = ((10.0 if push else -10.0) + 0.05 * spin * spin * lean) / 1.1
    topple = (9.8 * lean - rise * shove) / (0.5 * (4 / 3 - 0.1 * rise * rise / 1.1))
    faster = shove - 0.05 * topple * rise / 1.1
    return x + 0.02 * speed, speed + 0.02 * faster, angle + 0.02 * spin, spin + 0.02 * topple


def tree_rounds(count: int) -> list[tuple[Array, Array, Array]]:
    """The parents, places and pushes that grow one tree from node 0, `count` nodes at a time."""
    random = np.random.default_rng(2)
    return [
        (
            random.integers(0, first, count),
            np.arange(first, first + count),
            random.integers(0, 2, count),
        )
        for first in range(1, TREE_NODES, count)
    ]


def tuple_search(count: int, root: Node) -> Callable[[], list[Node]]:
    nodes = [root] * (TREE_NODES + 1)
    rounds = itertools.cycle([[part.tolist() for part in each] for each in tree_rounds(count)])

    def grow() -> list[Node]:
        parents, places, chosen = next(rounds)
        grown = [expand(nodes[parent], push) for parent, push in zip(parents, chosen, strict=True)]
        nodes[places[0] : places[-1] + 1] = grown
        return grown

    return grow


def our_search(count: int, model: Any = "cartpole") -> Call:
    tree = tw.Batch(model, TREE_NODES + 1, actions="cart.push", outputs={"seen": CART}, threads=1)
    rounds = itertools.cycle(tree_rounds(count))

    def grow() -> Array:
        parents, places, chosen = next(rounds)
        tree.fork(parents, places)
        return tree.step(chosen, places)["seen"]

    peer = tuple_search(count, tuple(tree.measure(CART, [0])[0].tolist()))
    for _ in range(8):
        assert np.allclose(grow(), peer())
    return grow


# The table


@dataclass
class Contestant:
    name: str
    work: int  # steps or expansions in a call
    make: Callable[[], Call]
    rates: list[float] = field(default_factory=list)


def contestants(folder: Path) -> Iterator[Contestant]:
    def ours(
        name: str, task: Task, count: int, threads: int = 1, together: bool = True
    ) -> Contestant:
        return Contestant(
            f"{name}: Tickwood, {count:,} worlds" + ", 2 threads" * (threads > 1),
            count,
            lambda: our_steps(task, count, threads, together),
        )

    def theirs(name: str, task: Task, count: int, mode: str) -> Contestant:
        way = "one by one" if mode == "sync" else "in NumPy"
        return Contestant(
            f"{name}: Gymnasium {way}, {count:,} worlds",
            count,
            lambda: their_steps(task, count, mode),
        )

    in_turns = folder / "in_turns.yaml"
    in_turns.write_text(CARTPOLE.replace("- name: roll", "- name: roll\n    order: entity_id"))
    for count in (1024, 16, 65536):
        yield ours("CartPole", cartpole(), count)
        yield theirs("CartPole", cartpole(), count, "vector_entry_point")
    yield ours("CartPole", cartpole(), 65536, threads=2)
    yield theirs("CartPole", cartpole(), 64, "sync")
    for threads in (1, 2):
        yield ours(
            "CartPole with an order, so one by one", cartpole(in_turns), 1024, threads, False
        )
    for name, task in (("Pendulum", PENDULUM), ("MountainCar", MOUNTAIN_CAR)):
        yield ours(name, task, 1024)
        yield theirs(name, task, 64, "sync")
    for threads in (1, 2):
        yield ours("a chase of 4 agents", CHASE, 1024, threads)
    yield Contestant("tree search: Tickwood, 1,024 at a time", 1024, lambda: our_search(1024))
    yield Contestant("tree search: Tickwood, 32 at a time", 32, lambda: our_search(32))
    yield Contestant(
        "tree search with an order, so one by one: Tickwood, 1,024 at a time",
        1024,
        lambda: our_search(1024, in_turns),
    )
    yield Contestant(
        "tree search: plain tuples", 1024, lambda: tuple_search(1024, (0.0, 0.0, 0.01, 0.0))
    )


def calls_a_second(call: Call) -> float:
    start, count = time.perf_counter(), 0
    while (passed := time.perf_counter() - start) < SECONDS_A_TURN:
        call()
        count += 1
    return count / passed


def main(word: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        ready = [(each, each.make()) for each in contestants(Path(folder)) if word in each.name]
    for _ in range(ROUNDS):
        for each, call in ready:
            each.rates.append(each.work * calls_a_second(call))
    print(
        "| workload | steps or expansions a second | slowest round | fastest |\n|---|--:|--:|--:|"
    )
    for each, _ in ready:
        rates = statistics.median(each.rates), min(each.rates), max(each.rates)
        print(
            f"| {each.name} | "
            + " | ".join(f"{float(f'{rate:.3g}'):,.0f}" for rate in rates)
            + " |"
        )


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "")
