"""Plays every game of tic-tac-toe, by forking a world at each move."""

from collections import Counter

import tickwood as tw

LINES = [0o007, 0o070, 0o700, 0o111, 0o222, 0o444, 0o421, 0o124]
HAS_LINE = [any(marks & line == line for line in LINES) for marks in range(1 << 9)]


class Board(tw.Component):
    """A bit for each square."""

    crosses: tw.u16 = 0
    noughts: tw.u16 = 0

    def mover(self) -> str:
        return "X" if self.crosses.bit_count() == self.noughts.bit_count() else "O"

    def outcome(self) -> str | None:
        if HAS_LINE[self.crosses]:
            return "X"
        if HAS_LINE[self.noughts]:
            return "O"
        return "draw" if self.crosses | self.noughts == 0o777 else None

    def free_squares(self) -> list[int]:
        taken = self.crosses | self.noughts
        return [square for square in range(9) if not taken >> square & 1]


def new_game() -> tw.World:
    world = tw.World()
    world.set_resource(Board())
    return world


def play(world: tw.World, square: int) -> tw.World:
    """The world after a move. The one before it is untouched."""
    board, after = world.resource(Board), world.fork()
    if board.mover() == "X":
        after.set_resource(Board(board.crosses | 1 << square, board.noughts))
    else:
        after.set_resource(Board(board.crosses, board.noughts | 1 << square))
    return after


def explore(world: tw.World, games: Counter[str], positions: set[int]) -> None:
    positions.add(world.content_hash)
    board = world.resource(Board)
    if outcome := board.outcome():
        games[outcome] += 1
        return
    for square in board.free_squares():
        explore(play(world, square), games, positions)


def main() -> None:
    games: Counter[str] = Counter()
    positions: set[int] = set()
    explore(new_game(), games, positions)
    print(f"{games.total()} games: X wins {games['X']}, O wins {games['O']}, {games['draw']} draws")
    print(f"{len(positions)} positions")


if __name__ == "__main__":
    main()
