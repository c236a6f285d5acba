"""Publishing to a real MinIO, which other tools then read, and which is killed midway."""

import contextlib
import threading

import duck
import lance
import pytest
from conftest import BUILD, PATIENCE, Program, wait_until
from fake_s3 import KEY_ID, REGION, SECRET
from minio_server import minio  # noqa: F401
from package import tw
from pyiceberg.table import StaticTable
from scene import Scene, assert_same

# ruff: noqa: F811

BACKENDS = pytest.mark.parametrize("backend", ["lance", "iceberg"])


@pytest.fixture
def tickwood(minio, tmp_path):
    with contextlib.closing(Program(BUILD / "tickwood", tmp_path)) as program:
        yield program


def open_lance(minio, url):
    options = {"access_key_id": KEY_ID, "secret_access_key": SECRET, "region": REGION}
    return lance.dataset(
        url, storage_options=options | {"endpoint": minio.url, "allow_http": "true"}
    )


def open_iceberg(minio, url):
    options = {"s3.access-key-id": KEY_ID, "s3.secret-access-key": SECRET, "s3.region": REGION}
    return StaticTable.from_metadata(url, options | {"s3.endpoint": minio.url})


def read(minio, url):
    """A table's components, and its rows."""
    if url.endswith(".lance"):
        table = open_lance(minio, url)
        return table.schema.metadata[b"tickwood.components"].decode(), table.to_table()
    table = open_iceberg(minio, url)
    return table.properties["tickwood.components"], table.scan().to_arrow()


def read_with_duckdb(minio, urls):
    keys = f"REGION '{REGION}', SCOPE 's3://runs'"
    secrets = f"""
        CREATE SECRET (TYPE s3, KEY_ID '{KEY_ID}', SECRET '{SECRET}', {keys},
            ENDPOINT '127.0.0.1:{minio.port}', USE_SSL false, URL_STYLE 'path');
        CREATE SECRET (TYPE lance, PROVIDER config, ACCESS_KEY_ID '{KEY_ID}',
            SECRET_ACCESS_KEY '{SECRET}', {keys}, ENDPOINT '{minio.url}', ALLOW_HTTP true)"""
    sources = [f"'{url}'" if url.endswith(".lance") else f"iceberg_scan('{url}')" for url in urls]
    return duck.ask(secrets, [f"FROM {source}" for source in sources])


def table_urls(data, url):
    return [f"{url}/archetypes/{path.name}" for path in sorted(data.glob("archetypes/*"))]


def local_rows(path):
    if path.suffix == ".lance":
        return lance.dataset(path).to_table()
    return StaticTable.from_metadata(str(path)).scan().to_arrow()


def assert_mirrors(minio, data, url):
    """The bucket has the folder's rows, and no data file that the folder has not."""
    paths = sorted(data.glob("archetypes/*"))
    for path, table in zip(paths, table_urls(data, url), strict=True):
        assert_same(read(minio, table)[1], local_rows(path))
    for key, size in minio.sizes(url.removeprefix("s3://runs/")).items():
        assert "/data/" not in key or (data / key).stat().st_size == size


def assert_fetches(url, world, folder):
    with tw.Store(folder) as store:
        copy = store.fetch(url, world.name)
        assert (list(copy.ticks), copy.hash) == (list(world.ticks), world.hash)
        assert store.verify() == []


@BACKENDS
def test_other_tools_read_every_value_there(minio, tickwood, backend):
    scene, url = Scene(tickwood.folder, backend, 300), f"s3://runs/scene/{backend}"
    tickwood("publish", url)
    urls = table_urls(scene.data, url)
    found = [read(minio, each) for each in urls]
    assert sorted(components for components, _ in found) == sorted(scene.tables)
    for (components, rows), ducks in zip(found, read_with_duckdb(minio, urls), strict=True):
        scene.assert_table(components, rows)
        scene.assert_table(components, ducks)


@BACKENDS
def test_a_reader_keeps_its_version_until_gc(minio, tmp_path, backend):
    url = f"s3://runs/versions-{backend}"
    with tw.Store(tmp_path / "data") as store:
        world = store.create("w", "drift", {"n": 5000}, backend=backend)
        world.run(3)
        store.publish(url, follow=True)
        [table] = table_urls(store.path, url)
        held = (open_lance if backend == "lance" else open_iceberg)(minio, table)
        for _ in range(10):  # enough for small files to be merged
            world.step()
            store.flush()
        wait_until(lambda: not store.buckets()[0].behind, "the bucket to follow")
        assert len(held.to_table() if backend == "lance" else held.scan().to_arrow()) == 4 * 5000
        assert_mirrors(minio, store.path, url)

        before = sum(minio.sizes(f"versions-{backend}").values())
        minio.files.open_output_stream(table.removeprefix("s3://") + "/theirs").close()
        store.thin("w", before=10)
        wait_until(lambda: not store.buckets()[0].behind, "the bucket to follow")
        sizes = minio.sizes(f"versions-{backend}")
        assert sum(sizes.values()) < before / 2 and any(key.endswith("/theirs") for key in sizes)
        assert_mirrors(minio, store.path, url)
        assert_same(read_with_duckdb(minio, [table])[0], read(minio, table)[1])
        assert_fetches(url, world, tmp_path / "other")


@BACKENDS
def test_minio_is_killed_in_the_middle_of_a_large_file(minio, tickwood, backend):
    url = f"s3://runs/killed-{backend}"
    tickwood("world", "create", "w", "--model", "drift", "--set", "n=50000", "--backend", backend)
    tickwood("publish", url, "--follow")
    with minio.dying_after(9 << 20) as relay:  # in the second part
        tickwood.env |= relay
        assert (
            f"warning: {url} is behind: cannot reach"
            in tickwood.run("run", "w", "--steps", 16).stderr
        )
    tickwood.env |= minio.env
    assert "is behind" in tickwood.run("step", "w").stderr
    assert "followed, and behind" in tickwood("status")

    minio.start()
    assert [world.tick for world in tw.published_worlds(url)] == [0]
    assert tickwood.run("flush").stderr == ""
    tickwood("world", "fetch", url, "w", "--name", "copy")
    assert tickwood.json("diff", "w", "copy")["same"]
    assert tickwood.json("world", "inspect", "copy")["tick"] == 17


def test_a_store_that_stays_open_catches_up_by_itself(minio, tmp_path):
    url = "s3://runs/patient"
    with tw.Store(tmp_path / "data") as store:
        world = store.create("w", "drift", {"n": 500})
        store.publish(url, follow=True)
        minio.kill()
        world.run(20)
        store.flush()
        wait_until(lambda: store.buckets()[0].problem, "the failure")
        world.run(20)
        with pytest.warns(UserWarning, match="is behind: cannot reach"):
            store.flush()
        minio.start()
        wait_until(lambda: not store.buckets()[0].behind, "the bucket to catch up")
        assert_mirrors(minio, store.path, url)
        assert_fetches(url, world, tmp_path / "other")


def test_a_command_does_not_wait_for_a_frozen_bucket(minio, tickwood):
    tickwood("world", "create", "w", "--model", "drift")
    tickwood("publish", "s3://runs/frozen", "--follow")
    minio.freeze()
    try:
        assert "Timeout" in tickwood.run("step", "w").stderr
    finally:
        minio.thaw()


def test_of_many_stores_at_one_prefix_one_wins(minio, tmp_path):
    url, winners = "s3://runs/contested", []
    start = threading.Barrier(6)

    def compete(seed):
        with tw.Store(tmp_path / str(seed)) as store, contextlib.suppress(tw.ExistsError):
            store.create("w", "drift", seed=seed).run(3)
            start.wait(PATIENCE)
            store.publish(url)
            winners.append(store.path)

    threads = [threading.Thread(target=compete, args=[seed]) for seed in range(start.parties)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    [winner] = winners
    assert_mirrors(minio, winner, url)
    assert sum("/data/" in key for key in minio.sizes("contested")) == 1


def test_wrong_keys_and_a_wrong_region_are_named_but_not_quoted(minio, tickwood):
    tickwood("world", "create", "w")
    for name in ("AWS_SECRET_ACCESS_KEY", "AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN", "AWS_REGION"):
        tickwood.env = tickwood.env | minio.env | {"AWS_SESSION_TOKEN": "", name: "mistaken"}
        complaint = tickwood.fails("publish", "s3://runs/refused")
        assert name in complaint and "mistaken" not in complaint and KEY_ID not in complaint
