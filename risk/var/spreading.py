"""Spreads long runs of small tasks over processes. Threads would only queue for the interpreter."""

import multiprocessing
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from itertools import pairwise
from typing import TypeVar

from risk.core.executor import Progress, cores, run_tasks

Item = TypeVar("Item")
Found = TypeVar("Found")

_MOST_TASKS = 100
_WORTH_PROCESSES = 6.0  # seconds of work left; starting them costs about two


def spread(
    work: Callable[[Sequence[Item]], list[Found]],
    items: Sequence[Item],
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> list[Found]:
    """What `work` finds in consecutive runs of `items`, joined in order. `progress` counts items.

    Without an executor the work starts here, and moves to a process for each core once it proves long.
    """
    count = min(len(items), _MOST_TASKS)
    edges = [len(items) * place // max(count, 1) for place in range(count + 1)]
    tasks = [items[start:stop] for start, stop in pairwise(edges)]
    found: list[Found] = []
    parts = run_tasks(work, tasks, executor) if executor else _locally(work, tasks)
    for part, done in zip(parts, edges[1:], strict=True):
        found += part
        if progress:
            progress(done, len(items))
    return found


def _locally(work: Callable[[Item], Found], tasks: Sequence[Item]) -> Iterator[Found]:
    may_start = cores() > 1 and not multiprocessing.current_process().daemon
    seconds: list[float] = []
    for place, task in enumerate(tasks):
        left = len(tasks) - place
        if may_start and place > 1 and left > 1 and min(seconds[-2:]) * left > _WORTH_PROCESSES:
            yield from _on_processes(work, tasks[place:])
            return
        began = time.thread_time()
        (found,) = run_tasks(work, [task])
        seconds.append(time.thread_time() - began)
        yield found


def _on_processes(work: Callable[[Item], Found], tasks: Sequence[Item]) -> Iterator[Found]:
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(min(cores(), len(tasks)), env={"OPENBLAS_NUM_THREADS": "1"})
    try:
        yield from run_tasks(work, tasks, pool)
    finally:
        pool.shutdown(kill_workers=True)
