"""Timing and memory of one call, and a race between several."""

from __future__ import annotations

import ctypes
import re
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from report import duration, print_table

Work = Callable[[], Any]


@dataclass(frozen=True)
class Race:
    """``error`` maps our result to its error against a reference."""

    name: str
    ours: Work
    peers: Mapping[str, Work]
    error: Callable[[Any], float] | None = None


def best_seconds(work: Work, budget: float = 0.3, pause: float = 0.15) -> float:
    """The shortest run among those that fit in the budget."""
    best = float("inf")
    end = time.perf_counter() + pause + budget
    while best == float("inf") or time.perf_counter() < end:
        if best > 0.1:
            time.sleep(pause)  # until the threads of the last call stop spinning
        start = time.perf_counter()
        work()
        best = min(best, time.perf_counter() - start)
    return best


def time_all(contenders: dict[str, Work], rounds: int = 2) -> dict[str, float]:
    """Contenders take turns, so that a noisy moment spoils none of them for good."""
    times = {name: best_seconds(work) for name, work in contenders.items()}
    for _ in range(rounds - 1):
        for name, work in contenders.items():
            if times[name] < 2:
                times[name] = min(times[name], best_seconds(work))
    return times


def with_peak_bytes(work: Work) -> tuple[Any, int]:
    """The result, and how far the call raised the process's resident memory. Linux only."""

    def status(field: str) -> int:
        return 1024 * int(
            re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]
        )

    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    result = work()
    return result, max(status("VmHWM") - before, 0)


def run_races(races: Iterable[Race]) -> None:
    def row(race: Race) -> list[str]:
        result = race.ours()
        times = time_all({"": race.ours, **race.peers})
        ours = times.pop("")
        peers = "; ".join(
            f"{name} {duration(t)} (**{t / ours:.1f}x**)" for name, t in times.items()
        )
        return [race.name, duration(ours), peers, f"{race.error(result):.1g}" if race.error else ""]

    print_table(["work", "eigenpca", "peers (our speed-up)", "our error"], map(row, races))
