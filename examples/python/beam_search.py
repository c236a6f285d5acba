"""Balances a pole by looking ahead, with a batch as the nodes of a beam search."""

import numpy as np
import tickwood as tw

TICKS = 200
DEPTH = 12  # ticks to look ahead
WIDTH = 64  # futures to keep at each depth
COST = "abs(cart.angle + cart.spin / 4 + cart.x / 20 + cart.speed / 10)"


def best_push(nodes: tw.Batch, present: tw.World) -> int:
    """The first push of the cheapest future found."""
    nodes[0] = present
    beam, costs, first_pushes = np.array([0]), np.array([0.0]), np.array([0])
    for depth in range(DEPTH):
        # Each node gets two children, which take the place of the level before.
        children = np.arange(2 * len(beam))
        parents, pushes = np.divmod(children, 2)
        nodes.fork(beam[parents], children)
        costs = costs[parents] + nodes.step(pushes, children)["cost"]
        first_pushes = pushes if depth == 0 else first_pushes[parents]

        beam = np.argsort(costs, kind="stable")[:WIDTH]
        costs, first_pushes = costs[beam], first_pushes[beam]
    return int(first_pushes[0])


def main() -> None:
    game = tw.Batch("cartpole", seeds=[1], actions="cart.push", outputs={"fell": "fallen > 0"})
    nodes = tw.Batch(game[0], 2 * WIDTH, actions="cart.push", outputs={"cost": COST})
    ticks = 0
    while ticks < TICKS and not game.step(best_push(nodes, game[0]))["fell"][0]:
        ticks += 1
    print(f"the pole stood for {ticks} of {TICKS} ticks")


if __name__ == "__main__":
    main()
