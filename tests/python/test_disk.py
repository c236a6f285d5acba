"""Space, gc and thinning, through the program and the package, and as real readers see them."""

import shutil
import threading

import duckdb
import lance
import pytest
from conftest import ROOT
from package import tw
from pyiceberg.catalog.sql import SqlCatalog
from serving import World, make_token


class Mark(tw.Component, sparse=True):
    level: int = 0


class Body(tw.Component):
    x: float = 0.0
    name: str = ""


class Rare(tw.Component):
    pass


def table_rows(folder):
    """Every row that pylance and pyiceberg find, by world and table."""
    tables = {path.stem: lance.dataset(path).to_table() for path in folder.glob("*/*.lance")}
    if (folder / "iceberg.sqlite").exists():
        catalog = SqlCatalog("tickwood", uri=f"sqlite:///{folder}/iceberg.sqlite")
        for name in catalog.list_tables("archetypes"):
            tables[name[-1]] = catalog.load_table(name).scan().to_arrow()
        catalog.close()
    found = {}
    for name, table in tables.items():
        for row in table.to_pylist():
            found.setdefault(row.pop("world_id"), []).append((name, *row.values()))
    return found


def without_runs(rows):
    return sorted((table, *rest) for table, _, *rest in rows)


def live(world, count):
    """Entities come, go and change their archetype. One table is left by all at tick 5."""
    world.define(Body, Mark, Rare)
    bodies = [world.spawn(Body(x=i / 7, name=f"b{i % 9}")) for i in range(count)]
    world.add(bodies[0], Rare())
    for tick in range(14):
        world.step()
        world.despawn(bodies.pop(1 + tick * 3 % 5))
        bodies.append(world.spawn(Body(x=-tick, name="new")))
        world.set(bodies[7], Body(x=tick, name="moved"))
        world.add(bodies[-1 - tick % 2], Mark(level=tick))
        if tick % 3 == 2:
            world.despawn(bodies.pop(-2))
        if tick == 4:
            world.remove(bodies[0], Rare)


@pytest.mark.parametrize(("backend", "count"), [("lance", 20), ("lance", 2100), ("iceberg", 4100)])
def test_a_thinned_world_has_the_rows_of_one_that_never_stored_those_ticks(
    tmp_path, backend, count
):
    with tw.Store(tmp_path) as store:
        thinned = store.create("thinned", backend=backend)
        sparing = store.create("sparing", backend=backend, record_every=4)
        removed = store.create("removed", backend=backend)
        for world in (thinned, sparing, removed):
            live(world, count)
            world.run(2)
        store.flush()
        runs = {row[3]: row[1] for row in table_rows(tmp_path)[thinned.world_id]}
        store.thin("thinned", keep_every=2)
        assert store.thin("thinned", keep_every=4).ticks == 4
        rows = table_rows(tmp_path)
        assert without_runs(rows[thinned.world_id]) == without_runs(rows[sparing.world_id])
        assert all(row[1] == runs[row[3]] for row in rows[thinned.world_id])
        assert removed.world_id in rows

        store.remove("removed")
        store.remove("sparing")
        assert store.gc().worlds == 2
        after = table_rows(tmp_path)
        assert list(after) == [thinned.world_id]
        assert sorted(after[thinned.world_id]) == sorted(rows[thinned.world_id])

        connection = duckdb.connect()
        for path in tmp_path.glob("*/*.lance"):
            connection.register(str(path), lance.dataset(path))
        connection.execute(store.sql_views())
        counts = connection.sql("SELECT tick, count(*) FROM body GROUP BY ALL ORDER BY ALL")
        assert counts.fetchall() == [(t, thinned.past(t).entity_count) for t in range(-1, 16, 4)]

        store.thin("thinned", before=7)
        first = [row for row in table_rows(tmp_path)[thinned.world_id] if row[3] <= 7]
        assert {(row[3], row[4]) for row in first} == {(7, True)}
        assert store.verify() == []
        assert thinned.replay() is None
        assert thinned.diff(thinned.fork("twin", tick=15)) is None
        assert thinned.metrics("count()")["tick"].tolist() == [7, 11, 15]


@pytest.mark.parametrize("backend", ["lance", "iceberg"])
def test_an_emptied_table_goes_and_can_come_back_even_elsewhere(tmp_path, backend):
    with tw.Store(tmp_path / "old") as store:
        store.create("w", "drift", {"n": 3}, backend=backend).run(2)
        store.flush()
        store.remove("w")
        store.gc()
        assert table_rows(store.path) == {}
        assert not (store.path / "archetypes").exists()
    with tw.Store((tmp_path / "old").rename(tmp_path / "new")) as store:
        store.create("w", "drift", {"n": 3}, backend=backend).run(1)
        store.flush()
        assert [len(rows) for rows in table_rows(store.path).values()] == [6]
        assert store.verify() == []


def test_a_tagged_version_keeps_its_files_and_gc_says_so(tickwood):
    tickwood("world", "create", "w", "--model", "drift", "--set", "n=300")
    tickwood("run", "w", "--steps", 9)
    [path] = tickwood.data.glob("*/*.lance")
    lance.dataset(path).tags.create("paper", lance.dataset(path).version)
    assert "tagged Lance versions" in tickwood("world", "thin", "w", "--before", 8)
    assert tickwood.json("gc")["held_bytes"] > 0
    assert lance.dataset(path, version="paper").to_table().num_rows == 3000
    assert lance.dataset(path).to_table().num_rows == 300
    lance.dataset(path).tags.delete("paper")
    assert tickwood.json("gc")["held_bytes"] == 0
    assert len(list(path.glob("data/*"))) == len(lance.dataset(path).versions()) == 1


def test_the_commands_on_a_thinned_world(cli):
    cli("world", "create", "w", "--model", "drift", "--set", "n=2")
    cli("run", "w", "--steps", 30)
    cli("world", "fork", "w", "--name", "f", "--tick", 3)
    cli("run", "f", "--steps", 26)
    assert "give --before, --keep-every or both" in cli.fails("world", "thin", "w", status=2)
    foreseen = cli("world", "thin", "w", "--keep-every", 10, "--dry-run")
    assert "would drop 23 ticks" in foreseen
    assert "4 more stay" in foreseen
    cli("world", "thin", "w", "--keep-every", 10)
    cli("world", "thin", "f", "--before", 15)

    def ticks(*args):
        return [row["tick"] for row in cli.rows(*args)]

    assert 'tick 12 of world "w" was dropped' in cli.fails("query", "w", "--tick", 12)
    assert "the nearest kept ticks are -1 and 15" in cli.fails("query", "f", "--tick", 7)
    assert "was dropped" in cli.fails("world", "fork", "w", "--name", "g", "--tick", 12)
    assert "was dropped" in cli.fails("replay", "w", "--from", 12)
    assert "was dropped" in cli.fails("metrics", "w", "--from", 11, "--to", 13)
    assert ticks("metrics", "w") == ticks("trace", "w", 1) == [9, 19, 29]
    assert ticks("metrics", "w", "--from", 0, "--every", 15) == [9, 19]
    assert ticks("metrics", "f", "--from", 2, "--to", 16) == [15, 16]
    cli("export", "w", "out.csv", "--from", "start")
    exported = (cli.folder / "out.csv").read_text().splitlines()[1:]
    assert [int(line.split(",")[0]) for line in exported] == [-1, -1, 9, 9, 19, 19, 29, 29]
    assert cli.json("diff", "w", "f")["ticks_compared"] == 3
    assert cli.json("replay", "w")["ticks_checked"] == 30
    assert cli.json("world", "inspect", "w")["dropped_ticks"] == 27
    cli("world", "pack", "f", "f.twpack")
    elsewhere = ("--data", "elsewhere")
    cli("world", "unpack", "f.twpack", *elsewhere)
    assert cli.rows("metrics", "f", *elsewhere) == cli.rows("metrics", "f")
    cli("replay", "f", *elsewhere)

    cli("world", "remove", "w")
    sizes = cli.rows("space")
    assert [(row["name"], row["removed"], row["ticks"]) for row in sizes] == [
        ("w", True, 4),
        ("f", False, 15),
    ]
    assert sizes[0]["needless_bytes"] > sizes[1]["needless_bytes"] == 0
    assert "Dropped 4 ticks, and forgot 0 removed worlds" in cli("gc")
    cli("step", "f")
    cli("replay", "f")
    cli("verify")
    actions = [line["action"] for line in cli.rows("audit") if "pack" not in line["action"]]
    assert actions[2:] == ["thin_world", "thin_world", "remove_world", "gc"]


def test_only_an_admin_deletes_and_a_dry_run_writes_nothing(tickwood):
    tickwood("world", "create", "w", "--model", "drift", "--set", "n=2")
    tickwood("run", "w", "--steps", 12)

    def contents():
        return {path: path.read_bytes() for path in tickwood.data.rglob("*") if path.is_file()}

    before = contents()
    for command in ("space", "gc --dry-run", "world thin w --before 5 --dry-run"):
        tickwood(*command.split())
    assert contents() == before
    with tickwood.serve() as server:
        viewer = make_token(server, "most", "viewer", "operator", "maintainer")
        server.json("GET", "/space", token=viewer)
        server.json("POST", "/gc", {}, token=viewer, status=403)
        server.json("POST", "/worlds/w/thin", {"before": 5}, token=viewer, status=403)
        server.json("POST", "/worlds/w/fork", {"name": "m", "history": "memory"})
        assert "not durable" in str(
            server.json("POST", "/worlds/m/thin", {"before": 5}, status=400)
        )

        client = tw.Client(server.url, server.token)
        assert client.thin("w", before=9, keep_every=3).ticks == 6
        assert server.json("GET", "/worlds/m/ticks") == [
            {"first": -1, "last": 5, "every": 3},
            {"first": 8, "last": 11, "every": 1},
        ]
        assert client.info("w").dropped_ticks == client.info("m").dropped_ticks == 6
        client.remove("w")
        assert client.space()[0].removed
        assert client.gc().worlds == 1
        assert client.info("m").first_tick == 11


def test_gc_and_thinning_beside_a_run_and_a_reader(server):
    runner = World.create(server, "runner", model="drift", params={"n": 300})
    server.json("POST", "/worlds/runner/run", {"num_steps": 20})
    expected = server.json("GET", "/worlds/runner/export?tick=9&format=json")
    replies, is_over = [], threading.Event()

    def run_and_read():
        while not is_over.is_set():
            runner.run(2)
            replies.append(server.request("GET", "/worlds/runner/export?tick=9&format=json"))

    reader = threading.Thread(target=run_and_read)
    reader.start()
    try:
        for _ in range(3):
            runner.await_progress()
            server.json("POST", "/worlds/runner/fork", {"name": "f", "tick": 9})
            server.json("POST", "/worlds/f/run", {"num_steps": 3})
            runner.post("thin", {"keep_every": 10})
            server.json("DELETE", "/worlds/f")
            assert server.json("POST", "/gc", {})["worlds"] == 1
    finally:
        is_over.set()
        reader.join()
    assert all(reply.json() == expected for reply in replies)
    assert runner.get()["dropped_ticks"] >= 18
    assert runner.post("replay", {})["ok"]
    assert server.json("POST", "/verify")["ok"]


OLD_FOLDERS = [
    *sorted(ROOT.glob("tests/store/fixtures/v*-*")),
    ROOT / "tests/compatibility/0.1/data",
]


@pytest.mark.parametrize("old", OLD_FOLDERS, ids=lambda path: path.name)
def test_a_folder_of_an_earlier_release_can_be_thinned_and_collected(tmp_path, old):
    folder = shutil.copytree(old, tmp_path / "data")
    with tw.Store(folder, read_only=True) as store:
        assert all(each.bytes > 0 for each in store.space())
    with tw.Store(folder) as store:
        parent, fork, *_ = store.worlds()
        hashes = [store.world(fork.name).past(tick).hash for tick in (-1, 1)]
        store.remove(parent.name)
        assert store.gc().ticks == parent.last_tick - fork.forked_at
        store.thin(fork.name, keep_every=2)
        assert [store.world(fork.name).past(tick).hash for tick in (-1, 1)] == hashes
        assert store.world(fork.name).replay() is None
        assert store.verify() == []
        assert {row[3] for row in table_rows(folder)[parent.world_id]} - {-1} == {1}


def test_gc_leaves_a_copy_of_the_tables_inside_the_folder(tmp_path):
    with tw.Store(tmp_path) as store:
        store.create("w", "drift", {"n": 3}).run(2)
        store.flush()
        backup = shutil.copytree(tmp_path / "archetypes", tmp_path / "backup")
        store.remove("w")
        store.gc()
    assert [lance.dataset(path).to_table().num_rows for path in backup.iterdir()] == [9]
