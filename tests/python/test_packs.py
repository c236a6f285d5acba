"""Handing a world over, through the program, the server and the package."""

import gzip
import json
import sqlite3
from contextlib import closing

import lance
import pyarrow
import pytest
from conftest import ROOT, Program
from package import tw

pytestmark = pytest.mark.optimised

SPAWN = json.dumps({"components": {"Position": {"x": 5}, "Velocity": {"vx": 1}}})


@pytest.fixture
def sender(tickwood):
    """Another folder, with the world w and its fork f. Of f's commands one applied, one failed,
    one was withdrawn and one waits."""
    program = Program(tickwood.path, tickwood.folder, tickwood.folder / "sender")
    program("world", "create", "w", "--model", "drift", "--set", "n=4")
    program("run", "w", "--steps", 6)
    program("world", "fork", "w", "--name", "f", "--tick", 3, "--set", "dt=1")
    program.token = program.json("token", "create", "ann", "--role", "player")["token"]
    program("submit", "f", "spawn", SPAWN, "--token", program.token)
    for _ in range(2):
        program("submit", "f", "despawn", '{"entity_id": 2}')
    program("withdraw", "f", program.json("submit", "f", "spawn", SPAWN, "--tick", 6)["id"])
    program("submit", "f", "spawn", SPAWN, "--tick", 9)
    program("run", "f", "--steps", 4)
    for world in "wf":
        program("world", "pack", world, f"{world}.twpack")
    return program


def commands_of(program, world):
    return [row | {"id": row["id"][:24]} for row in program.rows("history", world)]


def test_a_world_arrives_with_its_commands_and_runs_on_alike(cli, sender):
    cli("world", "create", "mine", "--model", "drift")
    cli("submit", "mine", "spawn", SPAWN)
    added = cli.json("world", "unpack", "f.twpack", "--backend", "iceberg")
    assert added == sender.json("world", "list")[1] | {"backend": "iceberg"}
    assert cli("export", "f", "-", "--format", "csv") == sender(
        "export", "f", "-", "--format", "csv"
    )
    assert commands_of(cli, "f") == commands_of(sender, "f")
    statuses = [row["status"] for row in commands_of(cli, "f")]
    assert statuses == ["applied", "applied", "failed", "withdrawn", "pending"]
    assert cli.json("outcome", "f", cli.rows("history", "f")[0]["id"])["actor"] == "ann"
    for program in (cli, sender):
        program("submit", "f", "despawn", '{"entity_id": 3}')
        program("run", "f", "--steps", 4)
    assert cli.json("world", "list")[1]["hash"] == sender.json("world", "list")[1]["hash"]
    assert commands_of(cli, "f")[4]["status"] == "applied"
    assert cli.json("replay", "f")["ticks_checked"] == 12
    assert cli.rows("audit")[-1]["action"] == "unpack_world"
    assert cli.rows("token", "list") == []
    cli("world", "pack", "f", "again.twpack")
    assert "Added g" in sender("world", "unpack", "again.twpack", "--name", "g")
    assert sender.json("diff", "f", "g")["same"]


def test_a_pack_has_no_token(sender):
    pack = (sender.folder / "f.twpack").read_bytes()
    compressed, size = (int.from_bytes(pack[at : at + 4], "little") for at in (20, 24))
    stream = pyarrow.CompressedInputStream(pyarrow.BufferReader(pack[28 : 28 + compressed]), "zstd")
    content = stream.read(size)
    with closing(sqlite3.connect(sender.data / "catalog.sqlite")) as catalog:
        [(secret,)] = catalog.execute("SELECT hash FROM service_tokens")
    assert b"ann\0" in content
    assert secret not in content
    assert sender.token.encode() not in content


def test_no_row_is_there_twice_under_one_id(tickwood, sender):
    tickwood("world", "unpack", "f.twpack")
    tickwood("world", "unpack", "w.twpack")
    assert "another name" in tickwood.fails("world", "unpack", "f.twpack")
    tickwood("world", "unpack", "f.twpack", "--name", "g")
    ids = [world["world_id"] for world in tickwood.json("world", "list")]
    assert ids[1::-1] == [world["world_id"] for world in sender.json("world", "list")]
    [table] = tickwood.data.glob("archetypes/*.lance")
    rows = lance.dataset(table).to_table(["world_id", "tick", "entity_id"]).to_pylist()
    assert len({tuple(row.values()) for row in rows}) == len(rows)
    assert len({row["world_id"] for row in rows}) == 5


def test_a_bad_pack_adds_nothing(cli, sender):
    cli.data.mkdir(exist_ok=True)
    pack = (sender.folder / "f.twpack").read_bytes()
    for content, words in (
        (pack[:-1], "cut short"),
        (pack[:200] + bytes([pack[200] ^ 1]) + pack[201:], "damaged"),
        (pack.replace(b"\r\n", b"\n"), "not a pack"),
        (gzip.compress(pack), "compressed with gzip"),
        (b"", "empty"),
    ):
        cli.write("bad.twpack", content)
        assert words in cli.fails("world", "unpack", "bad.twpack")
    assert "cannot name a world" in cli.fails("world", "unpack", "f.twpack", "--name", "a b")
    assert cli.json("world", "list") == []
    assert not [*cli.data.glob(".unpack-*"), *cli.data.glob("archetypes")]


def test_a_bad_pack_leaves_no_new_folder_and_takes_no_old_one(tickwood):
    tickwood.write("bad.twpack", "no pack")
    tickwood.fails("world", "unpack", "bad.twpack")
    assert not tickwood.data.exists()
    tickwood.data.mkdir()
    tickwood.fails("world", "unpack", "bad.twpack")
    assert tickwood.json("world", "list") == []


def test_a_pack_goes_through_a_pipe(tickwood, sender):
    packing = sender.start("world", "pack", "f", "-")
    unpacking = tickwood.start("world", "unpack", "-", stdin=packing.stdout)
    assert "Added f" in unpacking.communicate()[0]
    packing.communicate()
    assert packing.returncode == 0


def test_a_server_charges_limits_and_audits(tickwood, sender):
    pack = (sender.folder / "f.twpack").read_bytes()
    with tickwood.serve("--max-import", len(pack)) as server:

        def token(name, role, **quotas):
            return server.json("POST", "/tokens", {"name": name, "roles": [role]} | quotas)["token"]

        poor, viewer = token("poor", "admin", daily_cost=49), token("vic", "viewer")
        server.json("POST", "/unpack", pack, token=viewer, status=403)
        server.json("POST", "/unpack", pack, token=poor, status=429)
        server.json("POST", "/unpack", pack + b"x", status=413)
        assert server.json("POST", "/unpack", pack[:-9], status=400)["code"] == "corrupt"
        once = {"headers": {"Idempotency-Key": "k"}}
        added = server.json("POST", "/unpack", pack, **once)
        assert server.json("POST", "/unpack", pack, **once) == added
        server.json("POST", "/unpack", pack, status=409)
        reply = server.request("GET", "/worlds/f/pack", token=viewer)
        assert reply.headers["Content-Type"] == "application/vnd.tickwood.pack"
        line = server.json("GET", "/audit")[-1]
        assert (line["actor"], line["action"], line["name"]) == ("vic", "pack_world", "f")
        server.json("POST", "/worlds", {"name": "m", "history": "memory"})
        assert "durable" in server.json("GET", "/worlds/m/pack", status=400)["detail"]
        server.json("POST", "/unpack?name=m", reply.body[: len(pack)], status=409)


def test_the_package_hands_over_edits_that_were_not_yet_saved(tickwood, server):
    path = tickwood.folder / "w.twpack"
    with tw.Store(tickwood.folder / "own") as store:
        world = store.create("w", "drift", {"n": 5}, record_every=4)
        world.run(6)
        world.despawn(3)
        store.pack("w", path)
        client = tw.Client(server.url, server.token)
        remote = client.unpack(path, backend="iceberg")
        assert (remote.hash, remote.info().backend) == (world.hash, "iceberg")
        remote.run(3)
        world.run(3)
        client.pack("w", path)
        with pytest.raises(tw.ExistsError):
            store.unpack(path)
        back = store.unpack(path, "back")
        assert (back.hash, back.replay(), back.diff(world)) == (world.hash, None, None)
        with pytest.raises(tw.NotFoundError):
            client.pack("nobody", path)
    assert [each.name for each in tickwood.folder.glob("*.*p*")] == ["w.twpack"]


def test_the_first_version_still_unpacks(tickwood):
    added = tickwood.json("world", "unpack", ROOT / "tests/store/fixtures/v1.twpack")
    assert (added["hash"], added["last_tick"]) == ("035df43022e2b50a", 7)
    assert len(tickwood.rows("history", "f")) == 5
    assert "was dropped" in tickwood.fails("query", "f", "--tick", 0)
    assert tickwood.json("replay", "f")["ticks_checked"] == 8
