"""What benchmarks share. Each module has `run(bench)`, which adds rows to the one table."""

import gc
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


def best_time(call: Callable[[], Any], repeat: int) -> tuple[float, Any]:
    """The shortest of `repeat` runs in seconds, and what the call returned. A slow call runs once."""
    best = float("inf")
    for _ in range(repeat):
        answer = None  # or the call could share the work of its last result
        gc.collect()
        start = time.perf_counter()
        answer = call()
        best = min(best, time.perf_counter() - start)
        if best > 3:
            break
    return best, answer


def peak_megabytes(call: Callable[[], Any]) -> float:
    """The most memory that Python and NumPy held at once during the call."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


@dataclass
class Bench:
    """Collects timings. `quick` asks for small inputs; `seed` is fresh for each run."""

    seed: int
    quick: bool = False
    rows: list[dict[str, Any]] = field(default_factory=list)

    def record(self, job: str, seconds: float, **more: Any) -> None:
        """Add a row that was timed by other means."""
        self.rows.append({"job": job, "seconds": seconds, **more})
        extras = "  ".join(f"{k}={v:.4g}" if isinstance(v, float) else f"{k}={v}" for k, v in more.items())
        print(f"{job:<72} {seconds:9.4f} s  {extras}", flush=True)

    def time(self, job: str, call: Callable[[], Any], *, memory: bool = True, **more: Any) -> Any:
        """Time a call of ours, with its peak memory."""
        seconds, answer = best_time(call, 1 if self.quick else 3)
        self.record(job, seconds, **({"peak_mb": peak_megabytes(call)} if memory else {}), **more)
        return answer

    def compare(
        self,
        job: str,
        ours: Callable[[], Any],
        peer_name: str,
        peer: Callable[[], Any],
        *,
        same: Callable[[Any, Any], bool],
        scale: float = 1.0,
        target: float | None = None,
    ) -> None:
        """Time ours beside a peer, and stop unless `same(our answer, the peer's)`.

        `scale` multiplies the time of a peer that did a part of the job. `target` is the ratio aimed for.
        """
        repeat = 1 if self.quick else 5
        seconds, answer = best_time(ours, repeat)
        peer_seconds, peer_answer = best_time(peer, min(repeat, 3))
        if not same(answer, peer_answer):
            raise AssertionError(f"{job}: our answer differs from {peer_name}'s")
        self.record(
            job,
            seconds,
            peer=peer_name,
            peer_seconds=peer_seconds * scale,
            times_faster=peer_seconds * scale / seconds,
            **({} if target is None else {"target": target}),
        )
