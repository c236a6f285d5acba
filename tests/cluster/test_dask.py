"""Sweeps on two Dask worker processes, on loopback, give the answers of one machine."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psutil
import pytest
from conftest import PATIENCE
from distributed import Client, LocalCluster
from minio_server import minio  # noqa: F401
from package import ENV, scripted_drift, tw


def listening_addresses(*processes):
    sockets = (each for pid in processes for each in psutil.Process(pid).net_connections())
    return {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}


@pytest.fixture(scope="module")
def client(tmp_path_factory, minio):  # noqa: F811
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address=None,
        local_directory=tmp_path_factory.mktemp("dask"),
        env={"PYTHONPATH": ENV["PYTHONPATH"]} | minio.env,
    )
    with cluster, Client(cluster) as connected:
        assert listening_addresses(os.getpid(), *connected.run(os.getpid).values()) == {"127.0.0.1"}
        yield connected


def test_a_native_model_and_a_pickled_world(client):
    options = {"seeds": range(6), "steps": 10, "every": 4}
    for model, grid in (("schelling", {"needed": [2, 5]}), (scripted_drift({}, 1), {"dt": [1, 2]})):
        alone = tw.sweep(model, grid, workers=1, **options)
        assert tw.sweep(model, grid, client=client, **options).rows() == alone.rows()


def test_classes_and_functions_that_workers_cannot_import(client):
    class Wealth(tw.Component):
        coins: tw.i32 = 5

    def trade(wealth: tw.Write[Wealth], world):
        wealth.coins += world.rng().integers(-1, 2, len(wealth), "i4")

    world = tw.World()
    world.spawn_many(100, Wealth)
    world.add_processor(trade)
    sweep = partial(tw.sweep, world, seeds=range(4), steps=9, metrics="max(wealth.coins)")
    assert sweep(client=client).rows() == sweep(workers=1).rows()


def test_losing_a_worker_midway_changes_no_answer(client, tmp_path):
    victim = tmp_path / "victim"

    def die_once(world, tick):
        if (world.seed, tick) == (12, 5) and not victim.exists():
            victim.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)

    def build(params, seed):
        world = scripted_drift(params, seed)
        world.add_hook("post_tick", die_once)
        return world

    workers = set(client.run(os.getpid).values())
    options = {"params": {"n": 50}, "seeds": range(24), "steps": 10}
    spread = tw.sweep(build, client=client, data=tmp_path / "data", **options)
    assert len(workers) == 2
    assert int(victim.read_text()) in workers

    alone = tw.sweep(scripted_drift, workers=1, **options)
    assert {name: spread[name].tolist() for name in alone.columns} == alone.to_arrow().to_pydict()
    with tw.Store(spread["data"][12]) as store:
        assert store.world("episode").past(9).hash == alone["hash"][12]


@pytest.mark.parametrize("backend", ["lance", "iceberg"])
def test_histories_land_in_one_bucket_that_is_killed_midway(client, minio, tmp_path, backend):  # noqa: F811
    options = {"params": {"n": [50, 300]}, "seeds": range(6), "steps": 10}
    url = f"s3://runs/sweep-{backend}"
    victim = minio.process.pid

    def build(params, seed):
        if (params["n"], seed) == (50, 4):
            os.kill(victim, signal.SIGKILL)
        return tw.World("drift", params, seed=seed)

    with ThreadPoolExecutor(1) as pool:
        sweep = pool.submit(tw.sweep, build, client=client, data=url, backend=backend, **options)
        minio.process.wait(PATIENCE)
        minio.start()
        table = sweep.result(PATIENCE)

    assert table["hash"].tolist() == tw.sweep("drift", workers=1, **options)["hash"].tolist()
    with tw.Store(tmp_path) as store:
        for number, row in enumerate(table.rows()):
            episode = store.fetch(row["data"], "episode", f"episode{number}")
            fork = episode.fork(f"fork{number}", tick=4)
            fork.run(5)
            assert episode.hash == fork.hash == row["hash"]
