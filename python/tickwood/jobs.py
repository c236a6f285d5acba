"""Running a sweep's episodes: on this thread, on others, in new processes or on a Dask cluster."""

import contextlib
import itertools
import multiprocessing
import multiprocessing.connection
import os
import pickle
import queue
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any, TypeAlias

import cloudpickle

from .errors import InvalidError
from .stopping import Stopper, check_stopped, on_stop
from .tables import Rows

Job: TypeAlias = Callable[[], Rows]
Submit: TypeAlias = Callable[[Job], Future[Rows]]

_MOST_WAITING = 4096  # jobs handed out and not yet back
_GRACE_SECONDS = 0.5  # for a stopped process to tidy up, before it is ended

_worker_stopper = Stopper()  # of a pool's process


def _run_under(stopper: Stopper, job: Job) -> Rows:
    with stopper:
        check_stopped()
        return job()


def _pickle(job: Job) -> bytes:
    """A new process can import a script's functions, but needs the code of a notebook's."""
    if hasattr(sys.modules["__main__"], "__file__"):
        with contextlib.suppress(pickle.PicklingError, AttributeError, TypeError):
            return pickle.dumps(job)
    try:
        pickled: bytes = cloudpickle.dumps(job)
    except (pickle.PicklingError, TypeError) as error:
        raise InvalidError(
            f"the sweep cannot be sent to other processes: {error}. Make that object inside a "
            "function that builds the world, or pass workers=1"
        ) from error
    return pickled


class _CarriedError(Exception):
    """Arrives as the exception that it holds, whose class may be a notebook's."""

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (cloudpickle.dumps(self.args[0]),)


def _run_in_worker(pickled: bytes) -> Rows:
    try:
        return _run_under(_worker_stopper, pickle.loads(pickled))
    except Exception as error:
        raise _CarriedError(error) from error


def _follow_parent(pipe: Any) -> None:
    """Ends a pool's process once its parent says so or is killed, even in endless Python code."""

    def watch(parent: Any) -> None:
        multiprocessing.connection.wait([pipe, parent.sentinel])
        _worker_stopper.stop()
        time.sleep(_GRACE_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, args=[multiprocessing.parent_process()], daemon=True).start()


@contextlib.contextmanager
def _threads(count: int) -> Iterator[Submit]:
    stopper = Stopper()
    with ThreadPoolExecutor(count) as pool:
        try:
            yield lambda job: pool.submit(_run_under, stopper, job)
        finally:
            stopper.stop()


@contextlib.contextmanager
def _processes(count: int) -> Iterator[Submit]:
    context = multiprocessing.get_context("spawn")
    theirs, ours = context.Pipe(duplex=False)
    with theirs, ours:
        pool = ProcessPoolExecutor(count, context, _follow_parent, (theirs,))
        try:
            yield lambda job: pool.submit(_run_in_worker, _pickle(job))
        except BaseException:
            ours.send_bytes(b"stop")
            raise
        finally:
            pool.shutdown(cancel_futures=True)


@contextlib.contextmanager
def _cluster(client: Any) -> Iterator[Submit]:
    executor = client.get_executor(pure=False)
    try:
        yield executor.submit
    finally:
        executor.shutdown(wait=False)


def _as_they_finish(submit: Submit, jobs: Iterator[tuple[str, Job]]) -> Iterator[tuple[str, Rows]]:
    waiting: dict[Future[Rows], str] = {}
    finished: queue.SimpleQueue[Future[Rows] | None] = queue.SimpleQueue()
    try:
        while True:
            for key, job in itertools.islice(jobs, _MOST_WAITING - len(waiting)):
                submitted = submit(job)
                waiting[submitted] = key
                submitted.add_done_callback(finished.put)
            if not waiting:
                return
            with on_stop(lambda: finished.put(None)):
                done = finished.get()
            check_stopped()
            if done:
                yield waiting.pop(done), done.result()
    finally:
        for future in waiting:
            future.cancel()


def run_jobs(
    jobs: Iterable[tuple[str, Job]], client: Any, workers: int | None, runs_python: bool
) -> Generator[tuple[str, Rows], None, None]:
    """Each job's key and result, as they finish. Closing this stops the rest."""
    count = workers or os.cpu_count() or 1
    if client is None and count == 1:
        for key, job in jobs:
            check_stopped()
            yield key, job()
        return
    local = _processes if runs_python else _threads
    with local(count) if client is None else _cluster(client) as submit:
        yield from _as_they_finish(submit, iter(jobs))
