"""Runs independent tasks on an executor, or on local threads, and returns their results in order."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

from risk.core.errors import InputError

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")
Progress = Callable[[int, int], None]
"""Called with the number of tasks done and their total."""

_WORKER = "risk-worker"
_IN_FLIGHT = 256  # bounds the memory of finished tasks that wait for earlier ones
_MOST_CHUNKS = 100
_LEAST_ITEMS = 16  # in a chunk, so that the chunk's set-up is shared among several items
_WORTH_PROCESSES = 2.5  # seconds of work left; starting processes costs about two


def cores() -> int:
    """The number of processors that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class _SerialBlas:
    """Holds BLAS to one thread while any caller needs it. The limit is process-wide, so it counts users."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limit: Any = None

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._limit = _blas().limit(limits=1, user_api="blas")
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limit.restore_original_limits()


serial_blas = _SerialBlas()


def check_executor(executor: object) -> None:
    """Refuse what is neither an executor nor None."""
    if executor is not None and not hasattr(executor, "submit"):
        raise InputError(f"executor is {executor!r}. Give a concurrent.futures.Executor, or None.")


@cache
def _reuse_freed_memory() -> None:
    """Make glibc's allocator keep freed arrays for reuse, which saves up to a quarter of a backtest's time.

    By default it returns a large array to the system when it is freed, and must then fetch fresh pages for
    the next. Its threshold for "large" rises to the size of the largest block freed so far, up to 32 MB. So
    this allocates and frees a block of just under 32 MB.
    """
    bytes(2**25 - 2**16)


def _run(work: Callable[[Task], Outcome], task: Task) -> Outcome:
    _reuse_freed_memory()
    with serial_blas():
        return work(task)


def run_tasks(
    work: Callable[[Task], Outcome],
    tasks: Sequence[Task],
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Iterator[Outcome]:
    """Yield `work(task)` for each task, in order.

    `work` must pickle if the executor has its own processes. It runs with BLAS on one thread, so the
    cores are not oversubscribed and sums are taken in the same order everywhere.
    """
    check_executor(executor)
    nested = threading.current_thread().name.startswith(_WORKER)
    with ExitStack() as stack:
        if executor is None and (len(tasks) < 2 or nested or cores() == 1):
            outcomes: Iterator[Outcome] = (_run(work, task) for task in tasks)
        else:
            if executor is None:
                executor = ThreadPoolExecutor(cores(), thread_name_prefix=_WORKER)
                stack.callback(executor.shutdown, cancel_futures=True)
            outcomes = _submit(work, tasks, executor)
        for done, outcome in enumerate(outcomes, 1):
            if progress:
                progress(done, len(tasks))
            yield outcome


def _submit(work: Callable[[Task], Outcome], tasks: Sequence[Task], executor: Executor) -> Iterator[Outcome]:
    pending: deque[Future[Outcome]] = deque()
    try:
        for task in tasks:
            pending.append(executor.submit(_run, work, task))
            if len(pending) >= _IN_FLIGHT:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def run_in_chunks(
    work: Callable[[Sequence[Task]], list[Outcome]],
    items: Sequence[Task],
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> list[Outcome]:
    """Call `work` on consecutive chunks of `items`, and join the results in order. `progress` counts items.

    This is for many small items, on which threads would only queue for Python's interpreter lock. Without an
    executor the work starts in this process, and joblib's worker processes join in only once it proves long.
    `joblib.Parallel` would start them at once, but each spends 1.5 s importing the package, while a backtest
    of 25 days takes 0.2 s.
    """
    size = max(len(items) // _MOST_CHUNKS, _LEAST_ITEMS)
    # Two short chunks come first: one to warm up, and one to time.
    edges = [edge for edge in (0, 1, *range(5, len(items), size)) if edge < len(items)] + [len(items)]
    chunks = [items[start:stop] for start, stop in pairwise(edges)]
    found: list[Outcome] = []
    for part in (
        _here_and_on_processes(work, chunks) if executor is None else run_tasks(work, chunks, executor)
    ):
        found += part
        if progress:
            progress(len(found), len(items))
    return found


def _here_and_on_processes(
    work: Callable[[Sequence[Task]], Outcome], chunks: list[Sequence[Task]]
) -> Iterator[Outcome]:
    """Yield each chunk's result in order. This process works from the front, and workers from the back."""
    from multiprocessing import current_process

    may_start = cores() > 1 and not current_process().daemon
    waiting: deque[tuple[Sequence[Task], Future[Outcome]]] = deque((chunk, Future()) for chunk in chunks)
    with ExitStack() as stack:
        for done, (chunk, future) in enumerate(list(waiting), 1):
            began = time.thread_time()
            yield _run(work, chunk) if future.cancel() else future.result()
            seconds_left = (time.thread_time() - began) / len(chunk) * sum(map(len, chunks[done:]))
            if may_start and 1 < done < len(chunks) - 1 and seconds_left > _WORTH_PROCESSES:
                may_start = False
                stack.enter_context(
                    _worker_processes(work, chunks[0], waiting, min(cores(), len(chunks) - done) - 1)
                )


@contextmanager
def _worker_processes(
    work: Callable[[Task], Outcome], warm_up: Task, waiting: deque[tuple[Task, Future[Outcome]]], count: int
) -> Iterator[None]:
    """Start `count` processes that take tasks from the end of `waiting`, and set their futures' results.

    A process takes its first task only after running `warm_up`, so no result waits for a process to start.
    """
    from joblib.externals.loky import ProcessPoolExecutor

    def feed() -> None:
        with suppress(Exception):  # the pool was shut down, or no task was left
            pool.submit(_run, work, warm_up).result()
            while (last := waiting.pop())[1].set_running_or_notify_cancel():
                try:
                    last[1].set_result(pool.submit(_run, work, last[0]).result())
                except Exception as error:
                    last[1].set_exception(error)

    pool = ProcessPoolExecutor(count, env={"OPENBLAS_NUM_THREADS": "1"})
    for _ in range(count):
        threading.Thread(target=feed, daemon=True).start()
    try:
        yield
    finally:
        waiting.clear()
        pool.shutdown(kill_workers=True)
