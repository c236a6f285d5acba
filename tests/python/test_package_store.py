"""Durable worlds from Python, and the same worlds through the program and the server."""

import math
import re
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from dataclasses import astuple, replace
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest
from package import Frozen, Position, Velocity, jitter, python, start_python, tw

pytestmark = pytest.mark.optimised


@pytest.mark.parametrize("backend", ["lance", "iceberg"])
def test_a_stored_world_resumes_and_the_program_reads_it(tickwood, backend):
    twin = tw.World("drift", {"n": 20}, seed=2, history=100)
    twin.run(10)
    with tw.Store(tickwood.data) as store:
        world = store.create("first", "drift", {"n": 20}, seed=2, backend=backend)
        world.run(10)
        other = world.fork("other", tick=4, params={"dt": 1})
        other.run(5)
        assert store.world("first") is world
        assert astuple(world.diff(other))[:5] == (4, "resource", None, "Params", "dt")
        assert astuple(world.diff(other, tick=5))[:5] == (5, "field", 1, "Position", "x")
        assert (world.diff(twin), other.replay()) == (None, None)
        assert other.past(2).hash == twin.past(2).hash
        world.despawn(1)
    with pytest.raises(tw.ClosedError):
        world.step()
    assert int(tickwood("query", "first", "--count")) == 19
    tickwood("run", "first", "--steps", 2)

    with tw.Store(tickwood.data) as store:
        world = store.world("first")
        assert [info.name for info in store.worlds()] == ["first", "other"]
        assert (world.ticks, world.replay(), store.verify()) == (range(12), None, [])
        assert pa.table(world.query(ticks=range(10))) == pa.table(twin.query(ticks=twin.ticks))
        with tw.Store(tickwood.data, read_only=True) as reader:
            assert reader.world("first").fork(tick=3).hash == twin.past(3).hash
            assert len(reader.world("other").metrics()) == 10
        script = "import sys, tickwood; tickwood.Store(sys.argv[1])"
        other = start_python("-c", script, tickwood.data, stderr=subprocess.PIPE)
        assert re.search(r"BusyError: .*Python", other.communicate()[1])
        store.remove("other")
        assert len(store.worlds()) == 1


def test_duckdb_reads_the_tables(tmp_path):
    with tw.Store(tmp_path) as store:
        store.create("first", "drift", {"n": 5}, backend="iceberg").run(3)
        connection = duckdb.connect(config={"autoinstall_known_extensions": False})
        connection.sql(store.sql_views())
    assert connection.sql("SELECT count(*) FROM position WHERE tick >= 0").fetchall() == [(15,)]


def test_replay_runs_python_functions_and_names_the_one_that_differs(tmp_path):
    with tw.Store(tmp_path) as store:
        world = store.create("first", "drift", {"n": 5})
        world.add_processor(jitter, priority=99)
        world.add_hook("pre_tick", lambda world, tick: world.spawn(Position(x=tick)))
        world.run(40)
        assert world.replay() is None

    lent = []

    def changed(p: tw.Write[Position], world):
        jitter(p, world)
        p.y += world.tick == 30
        lent.append(world)

    with tw.Store(tmp_path) as store:
        world = store.world("first")
        with pytest.raises(tw.NotFoundError, match="jitter is a Python function"):
            world.step()
        world.add_processor(changed, name="jitter")
        found = world.replay()
        assert (found.tick, found.field, found.processor) == (30, "y", "jitter")
        with pytest.raises(tw.ClosedError):
            lent[0].spawn()


def test_a_stream_that_outlives_its_store_fails_cleanly(tmp_path):
    with tw.Store(tmp_path) as store:
        world = store.create("first", "drift")
        world.run(3)
        query = world.query(Position, columns=Position, ticks=world.ticks)
        reader = pa.RecordBatchReader.from_stream(query)
    with pytest.raises(Exception, match="the store is closed"):
        reader.read_all()
    with pytest.raises(tw.ClosedError):
        query.rows()


def test_a_normal_exit_keeps_ticks_and_edits(tmp_path):
    python(
        "-c",
        "import tickwood as tw; w = tw.Store().create('a', 'drift'); w.run(5); w.spawn()",
        cwd=tmp_path,
    )
    with tw.Store(tmp_path / "tickwood_data") as store:
        assert (store.info("a").tick, store.info("a").entity_count) == (5, 1001)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_reading_needs_no_right_to_write_and_leaves_nothing():
    folder = Path(tempfile.mkdtemp())  # another user cannot enter pytest's own
    script = """
import os, sys, tickwood as tw
if os.getuid() == 0:
    os.setuid(65534)
with tw.Store(sys.argv[1], read_only=True) as store:
    world = store.world("first")
    print(world.past(2).hash, len(world.query(ticks=world.ticks).rows()), store.verify())
"""
    try:
        with tw.Store(folder) as store:
            world = store.create("first", "drift", {"n": 5})
            world.run(4)
            expected = f"{world.past(2).hash} 20 []\n"
        before = contents(folder)
        for mode in (0o777, 0o555):
            for path in (folder, *before):
                path.chmod(mode)
            assert python("-c", script, folder) == expected
            assert contents(folder) == before
    finally:
        for path in (folder, *folder.rglob("*")):
            path.chmod(0o700)
        shutil.rmtree(folder)


def test_a_reader_follows_a_writer_and_cannot_write(tmp_path):
    with tw.Store(tmp_path) as store:
        world = store.create("first", "drift", {"n": 5})
        world.save()
        with tw.Store(tmp_path, read_only=True) as reader:
            for tick in (3, 6):
                world.run(3)
                store.sync()
                seen = reader.world("first")
                assert (seen.tick, seen.hash, seen.ticks) == (tick, world.hash, range(tick))
            for write in (seen.step, lambda: seen.fork("other"), lambda: reader.remove("first")):
                with pytest.raises(tw.ReadOnlyError):
                    write()
            assert seen.tick == 6


def test_a_url_is_never_taken_for_a_folders_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for url in ((tmp_path / "data").as_uri(), "gs://bucket/data", Path("s3://bucket/data")):
        with pytest.raises(tw.Error, match="URL"):
            tw.Store(url)
        with pytest.raises(tw.Error, match="URL"):
            tw.sweep("drift", seeds=[1], steps=1, data=url)
    assert not any(tmp_path.iterdir())


def test_a_forked_child_gets_errors_and_keeps_no_lock(tmp_path):
    script = """
import multiprocessing, tickwood as tw
store = tw.Store("data")
world = store.create("first", "drift", {"n": 5})
world.run(3)
world.save()
context = multiprocessing.get_context("fork")
ours, theirs = context.Pipe()
def child():
    outcomes = []
    for use in (world.step, world.save, store.worlds, store.flush, lambda: world.past(0)):
        try:
            use()
        except tw.Error as error:
            outcomes.append(type(error).__name__)
    own = world.fork()
    own.step()
    with tw.Store("data", read_only=True) as reader:
        outcomes += [own.tick, reader.world("first").tick]
    store.close()
    theirs.send(outcomes)
    theirs.recv()
process = context.Process(target=child, daemon=True)
process.start()
theirs.close()
print(*ours.recv())
world.run(2)
store.close()
with tw.Store("data") as again:
    print(again.world("first").tick, again.verify())
ours.send("end")
process.join()
print(process.exitcode)
"""
    assert python("-c", script, cwd=tmp_path) == "BusyError " * 5 + "4 3\n5 []\n0\n"


def exercise(world):
    """The same calls suit a stored world and one on a server."""
    world.define(Position, Velocity, Frozen)
    world.spawn(Position(1, math.inf), Velocity(vx=2))
    world.spawn(Position, Velocity(vx=1), Frozen)
    world.add_processor("position.x += velocity.vx", name="move", without=Frozen)
    run = world.run(100, until="max(position.x) > 10")
    other = world.fork("other", tick=1, backend="iceberg", namespace="side")
    other.step()
    other.set(1, {"Velocity": {"vx": 0}})
    other.remove(2, Frozen)
    other.run(3)
    other.ingest([{"trajectory_id": "a/b?", "turns": [{"role": "user", "tokens": 3}]}])
    other.label("a/b?", "brevity", "good", 1)
    other.label("a/b?", "tone", "calm")
    other.step()
    return {
        "run": run,
        "ticks": (world.tick, world.ticks, world.entity_count),
        "position": world.get(1, Position),
        "count": world.count(Position, without=Frozen, where="position.x > 0 and velocity.vx > 0"),
        "now": world.query(Frozen).rows(),
        "range": pa.table(other.query(Velocity, ticks=range(0, 5, 2))).to_pylist(),
        "trace": world.trace(2, columns="position.x").rows(),
        "metrics": repr(world.metrics("count(Frozen)", "mean(position.x where false)").rows()),
        "difference": replace(world.diff(other), description=""),
        "replay": (other.replay(), other.replay(from_=2, to=4)),
        "info": replace(world.info(), world_id=""),
        "fork": (other.info().forked_at, other.info().backend, other.info().namespace),
        "scores": [label["score"] for label in other.trajectory("a/b?")["labels"]],
        "labelled": [each["total_tokens"] for each in other.trajectories(min_score=0.5)],
    }


def test_the_client_gives_the_answers_of_a_local_store(server, tmp_path):
    with tw.Store(tmp_path / "local") as store:
        local = exercise(store.create("first"))
    assert (local["run"], local["labelled"]) == (tw.Run(5, reached=True), [3])
    client = tw.Client(data=server.program.data)
    assert exercise(client.create("first")) == local
    first, other = client.worlds()
    assert (first.parent_id, first.forked_at) == (None, None)
    assert (other.parent_id, local["fork"]) == (first.world_id, (1, "iceberg", "side"))

    remote, twin = client.create("herd", "wolfsheep", seed=4), tw.World("wolfsheep", seed=4)
    assert (remote.hash, remote.params, remote.seed) == (twin.hash, twin.params, 4)
    assert remote.rollout([1, 2], 6, every=4).rows() == twin.rollout([1, 2], 6, every=4).rows()
    assert next(remote.events())["entity_count"] == twin.entity_count
    sheet = server.program.write("a.csv", "kJ;my note\n1,5;x\n")
    remote.import_csv(sheet, "Wolf", map={"kJ": "energy.value"}, ignore="my note")
    assert remote.count("Wolf", where="energy.value == 1.5") == 1
    assert remote.withdraw(remote.despawn(1))["status"] == "withdrawn"
    assert client.models().keys() <= tw.models().keys()


def test_the_program_knows_the_model_and_seed_of_a_world_stored_by_other_means(tickwood):
    with tw.Store(tickwood.data) as store:
        store.create("herd", "wolfsheep", seed=7).fork("twin", seed=8)
    listed = tickwood.json("world", "list")
    assert [(w["model"], w["seed"]) for w in listed] == [("wolfsheep", 7), ("wolfsheep", 8)]

    with closing(sqlite3.connect(tickwood.data / "catalog.sqlite")) as catalog, catalog:
        catalog.execute("DELETE FROM store_notes")  # as a C program leaves it
    with tickwood.serve() as server:
        assert server.json("GET", "/worlds/herd")["seed"] is None
        assert tw.Client(server.url, server.token).world("herd").seed == 7
        assert server.json("GET", "/worlds/herd")["model"] == "wolfsheep"


def test_the_servers_refusals_are_the_same_exceptions(server):
    owner = tw.Client(server.url, server.token)
    world = owner.create("first", "drift")
    with pytest.raises(tw.ExistsError):
        owner.create("first")
    with pytest.raises(tw.InvalidError, match="speed"):
        world.spawn({"Position": {"speed": 1}})
    with pytest.raises(tw.InvalidError, match='no key "steps" here, only num_steps, until, '):
        owner.request("POST", "/worlds/first/run", {"steps": 1})
    with pytest.raises(tw.NotFoundError):
        owner.world("first/state?x").info()

    player = tw.Client(server.url, owner.create_token("player", "player")).world("first")
    command = player.spawn(Position(x=3))
    with pytest.raises(tw.ForbiddenError):
        player.step()
    world.step()
    assert world.get(player.command(command)["result"]["entity_id"], Position).x == 3
    assert [token["name"] for token in owner.tokens()] == ["player"]
    owner.revoke_token("player")
    with pytest.raises(tw.ForbiddenError) as caught:
        player.spawn(Position)
    assert caught.value.code == "unauthorized"
