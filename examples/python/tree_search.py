"""Monte Carlo tree search against a random player at tic-tac-toe. Every node holds a world."""

import math
import random
from collections import Counter

import tickwood as tw
from tictactoe import Board, new_game, play

GAMES = 20
SIMULATIONS = 1000


class Node:
    def __init__(self, world: tw.World) -> None:
        self.world = world
        self.board = world.resource(Board)
        self.untried = [] if self.board.outcome() else self.board.free_squares()
        self.children: list[Node] = []
        self.visits = 0
        self.score = 0.0  # for the player whose move led here

    def promise(self, parent_visits: int) -> float:
        """UCB1: how well it has done, and a bonus for how little it has been tried."""
        return self.score / self.visits + math.sqrt(0.5 * math.log(parent_visits) / self.visits)


def random_move(world: tw.World, rng: random.Random) -> tw.World:
    return play(world, rng.choice(world.resource(Board).free_squares()))


def simulate(node: Node, rng: random.Random) -> str:
    """Goes down the tree, adds a node, plays on at random, and scores the way back."""
    if node.visits > 0 and node.untried:
        square = node.untried.pop(rng.randrange(len(node.untried)))
        node.children.append(Node(play(node.world, square)))
        outcome = simulate(node.children[-1], rng)
    elif node.children:
        outcome = simulate(max(node.children, key=lambda child: child.promise(node.visits)), rng)
    else:
        world = node.world
        while (ending := world.resource(Board).outcome()) is None:
            world = random_move(world, rng)
        outcome = ending
    node.visits += 1
    node.score += 0.5 if outcome == "draw" else outcome != node.board.mover()
    return outcome


def searched_move(world: tw.World, rng: random.Random) -> tw.World:
    root = Node(world)
    for _ in range(SIMULATIONS):
        simulate(root, rng)
    return max(root.children, key=lambda child: child.visits).world


def main() -> None:
    rng = random.Random(1)
    results: Counter[str] = Counter()
    for game in range(GAMES):
        side, world = "XO"[game % 2], new_game()
        while (outcome := (board := world.resource(Board)).outcome()) is None:
            world = (searched_move if board.mover() == side else random_move)(world, rng)
        results["drew" if outcome == "draw" else "won" if outcome == side else "lost"] += 1
    print(f"the search won {results['won']}, drew {results['drew']} and lost {results['lost']}")


if __name__ == "__main__":
    main()
