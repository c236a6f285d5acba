"""Python objects as resources, and observers of spawns and despawns."""

import asyncio
import collections
import copy
import pickle
import threading
from dataclasses import dataclass, field

import pytest
from package import tw


class Life(tw.Component):
    left: int = 1
    name: str = ""


class Marked(tw.Component, sparse=True):
    pass


@dataclass
class Diary:
    ticks: list[int] = field(default_factory=list)


class Service:
    def __init__(self):
        self.lock = threading.Lock()


class Cached(Service):
    pass


def write_diary(world):
    world.resource(Diary).ticks.append(world.tick)


def pages(world):
    return len(world.resource(Diary).ticks)


def diarist(**options):
    world = tw.World(**options)
    world.set_resource(Diary())
    world.add_processor(write_diary)
    return world


def test_any_object_is_a_resource_found_by_its_class_or_a_base():
    world = tw.World()
    empty, diary, cached = world.hash, Diary(), Cached()
    with pytest.raises(tw.InvalidError, match=r"Cached.*shared=True"):
        world.set_resource(diary, Life(), cached)
    with pytest.raises(tw.NotFoundError, match="no resource Diary"):
        world.resource(Diary)
    world.set_resource(diary, collections.Counter("aab"), 7)
    world.set_resource(cached, shared=True)
    assert world.resource(Diary) is diary
    assert world.resource(Service) is world.fork().resource(Cached) is cached
    assert (world.resource(collections.Counter)["a"], world.resource(int)) == (2, 7)
    assert world.hash == empty

    world.set_resource(type("Other", (Service,), {})(), shared=True)
    with pytest.raises(tw.InvalidError, match="several resources are a Service"):
        world.resource(Service)
    world.remove_resource(Cached)
    assert type(world.resource(Service)).__name__ == "Other"

    world.set_resource(Life(3))
    world.set_resource(collections.OrderedDict(Life={"left": 4}))
    assert world.resource(Life) == Life(4)
    with pytest.raises(tw.ReadOnlyError):
        world.snapshot().set_resource(diary)
    world.close()
    with pytest.raises(tw.ClosedError):
        world.resource(Diary)


def test_each_copy_of_a_world_has_its_own_objects():
    world = diarist()
    diary = world.resource(Diary)
    world.run(2)
    snapshot = world.snapshot()
    snapshot.resource(Diary).ticks.clear()
    for other in world.fork(), copy.copy(world), pickle.loads(pickle.dumps(world)), snapshot.fork():
        other.step()
        assert other.resource(Diary).ticks == [0, 1, 2]
    assert world.rollout(range(2), 2, metrics=pages)["pages"].tolist() == [3, 4, 3, 4]
    assert tw.sweep(world, seeds=[1, 2], steps=3, metrics=pages, workers=1)["pages"].tolist() == [
        5,
        5,
    ]
    world.step()
    world.restore(snapshot)
    assert world.resource(Diary) is diary
    assert diary.ticks == [0, 1]


def test_a_failed_tick_leaves_objects_as_they_were():
    def fail(world):
        if world.tick == 2:
            world.set_resource(3.5)
            raise KeyError

    world = diarist()
    diary = world.resource(Diary)
    world.add_processor(fail, priority=1)
    with pytest.raises(KeyError):
        world.run(5)
    assert (world.tick, diary.ticks) == (2, [0, 1])
    assert world.resource(Diary) is diary
    with pytest.raises(tw.NotFoundError):
        world.resource(float)


def test_objects_that_refer_to_each_other_still_do_after_a_restore():
    class Desk:
        pass

    world, desk = diarist(), Desk()
    desk.diary, desk.itself = world.resource(Diary), desk
    world.set_resource(desk, [desk])
    start = world.snapshot()
    world.step()
    world.restore(start)
    assert desk.diary is world.resource(Diary)
    assert desk.itself is world.resource(Desk) is world.resource(list)[0] is desk
    assert desk.diary.ticks == []
    with pytest.raises(tw.InvalidError, match="shared=True"):
        world.set_resource([world])
    assert world.resource(list) == [desk]
    desk.world = world
    with pytest.raises(tw.InvalidError, match="shared=True"):
        world.step()


def test_the_past_and_a_store_say_that_they_keep_no_objects(tmp_path):
    service = Service()
    with tw.Store(tmp_path) as store:
        world = store.add(diarist(), "kept")
        world.set_resource(service, shared=True)
        world.run(3)
        assert world.replay() is None
        assert world.resource(Diary).ticks == [0, 1, 2]
        for earlier in world.past(1), world.fork(tick=1):
            assert earlier.resource(Service) is service
            with pytest.raises(tw.NotFoundError, match="past ticks do not keep the resource Diary"):
                earlier.resource(Diary)
    with tw.Store(tmp_path) as store, pytest.raises(tw.NotFoundError, match="set again"):
        store.world("kept").resource(Diary)


def test_a_checkpoint_is_not_resumed_with_other_objects(tmp_path):
    def sweep(world):
        path = tmp_path / "sweep.jsonl"
        return tw.sweep(world, seeds=[1], steps=1, metrics=pages, workers=1, checkpoint=path)

    assert sweep(diarist()).rows() == sweep(diarist()).rows()
    other = diarist()
    other.resource(Diary).ticks.append(9)
    with pytest.raises(tw.MismatchError):
        sweep(other)

    (tmp_path / "sweep.jsonl").unlink()
    for count in 40, 4000:  # equal sets in another order, as in another process
        words = set(map(str, range(count)))
        words -= set(map(str, range(40, count)))
        other.set_resource(words)
        assert len(sweep(other)) == 1


# Observers


def observed(world, *components):
    heard = []
    world.add_observer("spawn", lambda _, *rest: heard.append(("+", *rest)), *components)
    world.add_observer("despawn", lambda _, *rest: heard.append(("-", *rest)), *components)
    return heard


def test_observers_hear_of_every_way_to_spawn_with_the_values():
    world = tw.World()
    heard = observed(world, Life)
    long = "a name too long to lie within its row " * 3
    world.spawn(Life(5, long))
    world.spawn(Marked)
    world.spawn_many({"life__left": [6, 7]})
    world.import_table({"life__left": [8]})
    world.apply("spawn", {"components": [{"Life": {"left": 9}}]})
    with pytest.raises(tw.InvalidError):
        world.spawn_many({"life__left": [1, 0.5]})
    world.remove(3, Life)
    world.despawn(3)
    world.apply("despawn", {"entity_id": 1})
    assert heard == [
        ("+", 1, Life(5, long)),
        *(("+", entity, Life(entity + 3)) for entity in (3, 4, 5, 6)),
        ("-", 1, Life(5, long)),
    ]


@pytest.mark.parametrize("model", ["wolfsheep", "predators"])
def test_observers_keep_count_of_a_models_births_and_deaths_and_change_nothing(model):
    world, twin = tw.World(model, threads=2, history=3), tw.World(model)
    alive = set(world.entities().tolist())
    world.add_observer("spawn", lambda _, entity: alive.add(entity))
    world.add_observer("despawn", lambda _, entity: alive.remove(entity))
    before = alive.copy()
    world.run(15)
    twin.run(15)
    for fork in world.fork(), world.fork(tick=13):
        fork.run(3)
    assert alive == set(world.entities().tolist())
    assert alive - before and before - alive
    assert world.hash == twin.hash

    fork = world.fork(tick=13)
    heard = observed(fork)
    fork.run(2)
    assert len(set(heard)) == len(heard) > 0


def test_a_tick_is_told_once_it_stands_and_never_if_it_is_undone():
    def come_and_go(world):
        entity = world.spawn(Life(world.tick), Marked)
        world.set(entity, {"Life": {"name": "last"}})
        world.despawn(entity)
        assert len(heard) == 2 * world.tick
        if world.tick == 1:
            raise KeyError

    world = tw.World()
    world.define(Life)
    heard = observed(world, "life", Marked)
    world.add_processor(come_and_go)
    with pytest.raises(KeyError):
        world.run(2)
    world.spawn()
    last = {"left": 0, "name": "last"}
    assert heard == [("+", 1, last, Marked()), ("-", 1, last, Marked())]


def test_observers_hear_async_processors_inside_a_running_loop():
    async def bear(world):
        await asyncio.sleep(0)
        world.spawn(Life(world.tick))

    async def main():
        await world.astep()
        world.step()

    world = tw.World()
    heard = observed(world, Life)
    world.add_processor(bear)
    world.add_processor("despawn", name="die", with_=Life, priority=1)
    asyncio.run(main())
    world.step()
    world.step()
    assert [life.left for sign, _, life in heard if sign == "+"] == [0, 1, 2, 3]
    assert len(heard) == 8 - world.entity_count


def test_an_observer_may_change_a_stored_world_which_still_replays(tmp_path):
    def succeed(world, _, life):
        world.spawn(Life(2, f"{life.name}{life.left}"))

    with tw.Store(tmp_path) as store:
        world = store.create("heirs")
        world.spawn(Life(2))
        world.add_processor(["life.left -= 1", "if life.left == 0 then despawn"], name="age")
        world.add_observer("despawn", succeed, Life)
        world.run(9)
        assert len(world.read(Life).name[0]) >= 3
        assert set(world.read(Life).name[0]) == {"0"}
        assert world.replay() is None


def test_an_observers_exception_reaches_the_caller_and_the_change_stands():
    def fail(_, entity):
        raise KeyError(entity)

    world = tw.World()
    world.add_observer("spawn", fail)
    heard = observed(world)
    with pytest.raises(KeyError, match="1"):
        world.spawn_many(2)
    assert (world.entity_count, heard) == (2, [("+", 1), ("+", 2)])
    world.remove_observer("spawn", fail)
    world.spawn()
    with pytest.raises(tw.NotFoundError):
        world.remove_observer("spawn", fail)


def test_ctrl_c_only_puts_off_what_was_yet_to_be_told():
    interrupts = [KeyboardInterrupt]

    class Touchy(tw.Component):
        def __post_init__(self):
            if interrupts:
                raise interrupts.pop()

    world = tw.World()
    heard = observed(world, Touchy)
    with pytest.raises(KeyboardInterrupt):
        world.spawn_many(2, Touchy)
    world.step()
    assert [entity for _, entity, _ in heard] == [1, 2]


def test_misused_observers_are_refused():
    async def wait(world, entity):
        pass

    world = tw.World()
    for arguments in ("birth", print), ("spawn", 3), ("spawn", wait):
        with pytest.raises(tw.InvalidError):
            world.add_observer(*arguments)
    with pytest.raises(tw.NotFoundError, match="Nothing"):
        world.add_observer("spawn", print, "Nothing")
    world.add_hook("pre_tick", lambda world, _: world.add_observer("spawn", print))
    with pytest.raises(tw.BusyError, match="during a run"):
        world.step()
    world.add_observer("spawn", lambda world, _: world.spawn())
    with pytest.raises(tw.LimitError, match="set each other off"):
        world.spawn()

    world = tw.World()
    world.add_observer("spawn", lambda world, _: world.close())
    world.spawn_many(2)
    with pytest.raises(tw.ClosedError):
        world.spawn()
