"""Sweeps: every combination of parameters with every seed, here or on a Dask cluster."""

import contextlib
import hashlib
import itertools
import json
import os
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Set
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from tqdm import tqdm

from .checkpoint import Checkpoint
from .encoding import plain
from .episodes import Metrics, Plan, list_seeds, name_metrics
from .errors import InvalidError, NotFoundError, StorageError, warn
from .fingerprints import fingerprint
from .frames import is_table, rows_of
from .jobs import run_jobs
from .library import Model, Params, plugin_of, read_model, require_plugin, whole_model
from .store import Store, published_worlds
from .tables import Rows, Table, column_name
from .world import World

Builder: TypeAlias = Callable[[dict[str, Any], int], World]
Episode: TypeAlias = tuple[dict[str, Any], int]
Keeper: TypeAlias = Callable[[World, Plan, str], Rows]  # plays an episode, and keeps its history

_OUTAGE_SECONDS = 120


def _from_model(model: Any, plugin: Path | None, params: Params, seed: int) -> World:
    require_plugin(model, plugin)
    return World(model, params, seed=seed)


def _from_world(start: World, params: Params, seed: int) -> World:
    world = start.fork(seed=seed)
    if params:
        world.set_params(params)
    return world


def _builder(model: Model | World | Builder) -> tuple[Builder, str, bool]:
    """What makes an episode's world, what tells it from others, and whether it runs Python."""
    if isinstance(model, World):
        return partial(_from_world, model.snapshot()), f"{model.hash:016x}", bool(model._functions)
    if callable(model):
        return model, getattr(model, "__qualname__", type(model).__qualname__), True
    name, file, path = read_model(model)
    if file is None:
        return partial(_from_model, name, plugin_of(str(name))), str(name), False
    # The contents travel, since a worker may not have the file.
    contents = whole_model(file, path)
    if "files" in contents:
        file += json.dumps(contents["files"]).encode()
    return partial(_from_model, contents, None), hashlib.sha256(file).hexdigest(), False


def _functions(model: Model | World | Builder, plan: Plan) -> list[object]:
    """The user's code that an episode runs."""
    found: list[object] = [model, *plan.metrics.values()]
    if isinstance(model, World):
        scheduled = filter(model._handle.has_python_processor, sorted(model._functions))
        found += [model._functions[name].function for name in scheduled]
    return list(filter(callable, found))


def _axis(values: Any) -> list[Any]:
    if isinstance(values, Set):
        values = sorted(values)
    values = plain(values)
    is_one = isinstance(values, str | Mapping) or not isinstance(values, Iterable)
    return [values] if is_one else [plain(each) for each in values]


def _combinations(params: Any) -> list[dict[str, Any]]:
    """A design's empty cell leaves that parameter at its default."""
    if hasattr(params, "keys") and not hasattr(params, "columns"):
        params = dict(params)
        axes = map(_axis, params.values())
        return [dict(zip(params, values, strict=True)) for values in itertools.product(*axes)]
    return [plain(dict(each)) for each in (rows_of(params) if is_table(params) else params)]


def _key(params: Params, seed: int) -> str:
    return hashlib.sha256(json.dumps([params, seed], sort_keys=True).encode()).hexdigest()[:24]


def _play_stored(world: World, plan: Plan, store: Store, backend: str | None) -> Rows:
    stored = store.add(world, "episode", backend=backend)
    stored._hooks, stored._watch = world._hooks, world._watch
    return plan.play(stored, hashed=True)


def _record(folder: Path, backend: str | None, world: World, plan: Plan, key: str) -> Rows:
    """An episode may be tried twice, so its folder gets its name only once it is whole."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".part-", dir=folder) as scratch:
        with Store(Path(scratch, "data")) as store:
            rows = _play_stored(world, plan, store, backend)
        if (folder / key / "catalog.sqlite").exists():
            shutil.move(folder / key, Path(scratch, "replaced"))
        store.path.rename(folder / key)
    return [row | {"data": str(folder / key)} for row in rows]


def _publish_patiently(store: Store, url: str) -> None:
    """The episode's only copy is about to be deleted, so this outlasts a short outage."""
    deadline = time.monotonic() + _OUTAGE_SECONDS
    while True:
        try:
            store.publish(url)
        except StorageError as error:
            if error.code != "io" or time.monotonic() > deadline:
                raise
            time.sleep(1)
        else:
            return


def _publish(bucket: str, backend: str | None, world: World, plan: Plan, key: str) -> Rows:
    """Each try at an episode has a prefix of its own, so no two writers ever meet."""
    url = f"{bucket}/{key}-{secrets.token_hex(4)}"
    # A wrong URL or wrong keys should not wait for the end of a long episode.
    with contextlib.suppress(NotFoundError, StorageError):
        published_worlds(url)
    with tempfile.TemporaryDirectory(prefix="tickwood-") as scratch, Store(scratch) as store:
        rows = _play_stored(world, plan, store, backend)
        _publish_patiently(store, url)
    return [row | {"data": url} for row in rows]


def _keeper(data: str | os.PathLike[str] | None, backend: str | None) -> Keeper | None:
    if data is None:
        if backend is not None:
            raise InvalidError("`backend` is for the histories that `data` keeps")
        return None
    if isinstance(data, str) and data.startswith("s3://"):
        return partial(_publish, data.rstrip("/"), backend)
    if re.match(r"[A-Za-z][\w+.-]+:/", os.fspath(data)):
        raise InvalidError(
            f'`data` is the path of a folder or a string "s3://...", not a URL such as {data}'
        )
    return partial(_record, Path(data).resolve(), backend)


def _play(build: Builder, plan: Plan, keep: Keeper | None, episode: Episode) -> Rows:
    params, seed = episode
    try:
        world = build(dict(params), seed)
        if keep is None:
            return plan.play(world, hashed=True)
        return keep(world, plan, _key(params, seed))
    except Exception as error:
        error.add_note(f"in the episode with params {params} and seed {seed}")
        raise


def _warn_of_ignored_seed(episodes: Mapping[str, Episode], finished: Mapping[str, Rows]) -> None:
    """A hash covers the seed, so episodes whose worlds were given theirs never end alike."""
    ends: dict[str, list[str]] = {}
    for key, (params, _) in episodes.items():
        end = repr([row | {"data": None} for row in finished[key][-1:]])
        ends.setdefault(_key(params, 0), []).append(end)
    if any(len(each) > 1 and len(set(each)) == 1 for each in ends.values()):
        warn(
            "every seed gave the same episode, so the function that builds the world seems to "
            "ignore its seed; pass it on, as in tw.World(seed=seed) or world.fork(seed=seed)"
        )


def sweep(
    model: Model | World | Builder,
    params: Any = None,
    *,
    seeds: Iterable[int],
    steps: int,
    until: str | None = None,
    metrics: Metrics = (),
    every: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    data: str | os.PathLike[str] | None = None,
    backend: str | None = None,
    workers: int | None = None,
    client: Any = None,
    progress: bool | None = None,
) -> Table:
    """Runs an episode for each combination of parameters and each seed, and tabulates metrics.

    `model` is a model, a World to fork, or a function from (params, seed) to a World. `params`
    gives a list of values for each name, or the combinations as a list or a dataframe. An episode
    has a row after `every` so many steps, and after its last. `metrics` are names of the model's,
    expressions, or functions of a snapshot; a mapping gives them names.

    `checkpoint` is a file from which the same call resumes. `data` is a folder, or
    s3://bucket/prefix, that gets a store for each episode, with tables of that `backend`. `client`
    is a dask.distributed.Client; without one, `workers` cores are used.
    """
    plan = Plan(steps, until, name_metrics(metrics), steps if every is None else every)
    build, identity, runs_python = _builder(model)
    pairs = itertools.product(_combinations({} if params is None else params), list_seeds(seeds))
    episodes = {_key(*episode): episode for episode in pairs}
    if not episodes:
        raise InvalidError("there is no combination of parameters to run")
    if isinstance(model, World):
        varied = {name: value for values, _ in episodes.values() for name, value in values.items()}
        model._warn_of(varied)
    keep = _keeper(data, backend)

    with contextlib.ExitStack() as stack:
        log = None
        if checkpoint is not None:
            identity += model._attached.digest() if isinstance(model, World) else ""
            described = {"model": identity, "stored": bool(keep)} | plan.describe()
            log = Checkpoint(checkpoint, described, fingerprint(_functions(model, plan)))
            stack.callback(log.close)
            if stale := log.by_other_code & episodes.keys():
                warn(
                    f"the sweep's Python code has changed since {len(stale)} of these episodes "
                    f"were run, and they keep their old rows; delete {log.path} to run them again"
                )
        finished = (
            {key: rows for key, rows in log.finished.items() if key in episodes} if log else {}
        )
        jobs = [
            (key, partial(_play, build, plan, keep, episode))
            for key, episode in episodes.items()
            if key not in finished
        ]
        hidden = None if progress is None else not progress
        bar = stack.enter_context(
            tqdm(total=len(episodes), initial=len(finished), unit="episode", disable=hidden)
        )
        results = run_jobs(jobs, client, workers, runs_python)
        for key, rows in stack.enter_context(contextlib.closing(results)):
            finished[key] = rows
            if log:
                log.add(key, rows)
            bar.update()

    if callable(model):
        _warn_of_ignored_seed(episodes, finished)
    return Table.from_rows(
        [
            {column_name("params", name): value for name, value in values.items()}
            | {"seed": seed}
            | row
            for key, (values, seed) in episodes.items()
            for row in finished[key]
        ]
    )
