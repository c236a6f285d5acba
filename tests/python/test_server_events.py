"""The event stream, for a client that waits or comes back."""

import contextlib
import http.client
import itertools
import json

import pytest
from conftest import PATIENCE
from serving import World, command, spawn


@contextlib.contextmanager
def listening(world, last_id=None):
    """The lines of the stream."""
    headers = {"Authorization": f"Bearer {world.server.token}"}
    headers |= {} if last_id is None else {"Last-Event-ID": str(last_id)}
    connection = http.client.HTTPConnection("127.0.0.1", world.server.port, timeout=PATIENCE)
    with contextlib.closing(connection):
        connection.request("GET", world.path("events"), headers=headers)
        with connection.getresponse() as reply:
            assert reply.status == 200, reply.read()
            yield (line.decode() for line in reply)


def take(lines, count):
    """A tick comes as (tick, entities, commands), and a gap as (from, to)."""
    events = (json.loads(line[5:]) for line in lines if line.startswith("data:"))
    return [tuple(event.values())[1:] for event in itertools.islice(events, count)]


@pytest.mark.parametrize("storage", [{}, {"record_every": 4}, {"history": "memory"}])
def test_a_client_that_comes_back_gets_what_one_that_stayed_did(server, storage):
    def play(world):
        world.submit(spawn(tick=1), spawn(tick=1), spawn(tick=5))
        world.submit(command("despawn", {"entity_id": 999}, tick=2))  # it fails
        world.run(3)
        world.post("import", b"position__x\n1\n")
        world.run(4)

    watched, unwatched = (World.create(server, name, **storage) for name in ("a", "b"))
    with listening(watched) as lines:
        play(watched)
        stayed = take(lines, 8)[1:]
    assert stayed == [(0, 3, 0), (1, 5, 2), (2, 5, 0), (3, 6, 0), (4, 6, 0), (5, 7, 1), (6, 7, 0)]
    play(unwatched)
    for world in (watched, unwatched):
        with listening(world, 0) as lines:
            assert take(lines, 6) == stayed[1:]
            world.run(1)
            assert take(lines, 1) == [(7, 7, 0)]


def test_no_tick_is_skipped_across_a_restart_or_a_long_absence(server):
    world = World.create(server)
    world.run(5)
    server.kill()
    server.start()
    with listening(world, 2) as lines:
        assert take(lines, 2) == [(3, 3, 0), (4, 3, 0)]
    world.run(1100)
    with listening(world, 4) as lines:
        assert take(lines, 1100) == [(tick, 3, 0) for tick in range(5, 1105)]


def test_ticks_that_are_gone_are_named(server):
    world = World.create(server, history="none")
    world.run(10)
    with listening(world, 2) as lines:
        assert take(lines, 2) == [(3, 8), (9, 3, 0)]
    world.run(1030)
    with listening(world, 9) as lines:
        assert take(lines, 2) == [(10, 15), (16, 3, 0)]


def test_an_id_may_be_the_present_or_later_or_wrong(server):
    world = World.create(server)
    world.run(2)
    with listening(world, 1) as current, listening(world, 50) as ahead:
        world.run(1)
        assert (take(current, 1), take(ahead, 2)) == ([(2, 3, 0)], [(1, 3, 0), (2, 3, 0)])
    for wrong in ("soon", "-2", "9" * 30):
        reply = server.json(
            "GET", world.path("events"), None, 400, headers={"Last-Event-ID": wrong}
        )
        assert "Last-Event-ID is a tick" in reply["detail"]


def test_an_idle_stream_outlasts_the_timeout(tickwood):
    with tickwood.serve("--timeout", 1) as server:
        world = World.create(server)
        with listening(world) as lines:
            comments = (line for line in lines if line.startswith(":"))
            assert len(list(itertools.islice(comments, 2))) == 2
            world.run(1)
            assert take(lines, 1) == [(0, 3, 0)]
