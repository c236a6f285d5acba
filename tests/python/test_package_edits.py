"""What a world and a sweep do when code is edited under them, as in a notebook."""

import itertools
import json

import pytest
from package import Position, Velocity, jitter, tw

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

CODE = """
STEP = 1
calls, log = 0, []
def rate(): return STEP
def walk(p: tw.Write[Position]):
    global calls
    calls += 1
    log.append(calls)
    p.x += rate()
def build(params, seed):
    world = tw.World(seed=seed)
    world.spawn(Position)
    world.add_processor(walk)
    return world
"""


class Notebook:
    def __init__(self):
        self.tw, self.Position, self.__name__, self.cells = tw, Position, "cells", itertools.count()
        self.run(CODE)

    def run(self, cell):
        exec(compile(cell, f"cell {next(self.cells)}", "exec"), vars(self))


@pytest.mark.parametrize("edit", ["STEP = 10", "def rate(): return 10"])
def test_a_past_fork_and_a_replay_name_an_edited_helper(tmp_path, edit):
    book = Notebook()
    with tw.Store(tmp_path) as store:
        world = store.add(book.build({}, 0))
        world.run(5)
        book.run(f"# the same again\n{CODE}")
        world.add_processor(book.walk)
        world.fork(tick=1)
        book.run(edit)
        world.add_processor(book.walk)
        world.fork()
        with pytest.warns(UserWarning, match="walk uses rate, which changed"):
            world.fork(tick=1)
        assert "walk uses rate" in str(world.replay())


def test_a_replay_tells_whether_a_reopened_world_has_the_code_that_ran(tmp_path):
    book = Notebook()
    with tw.Store(tmp_path) as store:
        store.add(book.build({}, 0), "w").run(5)
    with tw.Store(tmp_path) as store:
        book.STEP = 10
        with store.world("w", code=book.build({}, 0)) as world:
            assert "walk was given after reopening" in str(world.replay())
        book.STEP = 1
        world = store.world("w", code=book.build({}, 0))
        assert world.replay(to=4) is None


def test_a_function_added_again_keeps_the_schedule_that_is_left_out(tmp_path):
    def schedule():
        return [world.processors()[0].get(key) for key in ("priority", "interval", "offset")]

    with tw.Store(tmp_path) as store:
        world = store.create("w")
        world.add_processor(jitter, priority=2, interval=3, offset=1)
        world.add_processor(jitter)
        assert schedule() == [2, 3, 1]
        world.close()
        world = store.world("w")
        with pytest.warns(UserWarning, match="keeps its stored priority"):
            world.add_processor(jitter, priority=7)
        assert schedule() == [2, 3, 1]
        world.add_processor(jitter, priority=0)
        assert schedule() == [0, 3, 1]
        world.add_processor(jitter, interval=1)
        assert schedule() == [0, None, None]


def test_a_replay_names_an_object_resource(tmp_path):
    class Pace:
        step = 1

    def walk(p: tw.Write[Position], pace: Pace):
        p.x += pace.step

    with tw.Store(tmp_path) as store:
        world = store.create()
        world.spawn(Position)
        world.set_resource(Pace())
        world.add_processor(walk)
        world.run(2)
        world.resource(Pace).step = 2
        assert "the resource Pace as it is now" in str(world.replay())


def test_a_checkpoint_notices_edited_code_and_an_older_one_opens(tmp_path):
    book, path = Notebook(), tmp_path / "kept"

    def sweep():
        return tw.sweep(book.build, seeds=[1, 2], steps=2, workers=1, checkpoint=path).rows()

    first = sweep()
    book.run(f"\n\n{CODE}")
    assert sweep() == first
    book.run("def rate(): return 10")
    with pytest.warns(UserWarning, match="changed since 2 of these episodes"):
        assert sweep() == first
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    older = ({key: value for key, value in line.items() if key != "code"} for line in lines)
    path.write_text("".join(f"{json.dumps(line)}\n" for line in older))
    assert sweep() == first


def test_a_sweep_warns_of_a_seed_that_is_ignored():
    options = {"seeds": [1, 2], "steps": 1, "workers": 1}
    tw.sweep(lambda params, seed: tw.World(seed=seed), **options)
    with pytest.warns(UserWarning, match="ignore its seed"):
        tw.sweep(lambda params, seed: tw.World(), **options)


def test_an_earlier_class_serves_for_reading():
    grown = type("Position", (tw.Component,), {"__annotations__": dict.fromkeys("xyz", float)})
    world = tw.World()
    entity = world.spawn(grown(1, 2, 3), Velocity)
    assert world.read(Position).y.tolist() == [2]
    assert world.get(entity, Position) == Position(1, 2)
    assert world.has(entity, Position)
    assert world.count(Position, Velocity) == 1


def test_past_metrics_may_be_named_or_functions_and_ticks_go_by_one_number():
    world = tw.World(history=9)
    world.spawn(Position)
    world.add_processor("position.x += 1", name="walk")
    world.run(2)
    table = world.metrics({"east": "mean(position.x)", "x": lambda w: w.read(Position).x[0]})
    assert table.rows() == [{"tick": 0, "east": 1, "x": 1}, {"tick": 1, "east": 2, "x": 2}]
    with pytest.raises(tw.InvalidError, match="no metrics to plot"):
        world.metrics().plot()
    assert "after tick 1" in world._repr_html_()
    with pytest.raises(tw.NotFoundError, match="the next to run"):
        world.past(world.tick)
