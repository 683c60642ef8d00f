"""How close ``auto`` comes to the best named solver, on random shapes and spectra."""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import partial

import numpy as np

import cases
import eigenpca
from race import best_seconds
from report import duration, print_table


def shapes(rng: np.random.Generator, count: int, most_work: float) -> Iterator[tuple[int, int]]:
    while count:
        n, d = (
            int(np.exp(rng.uniform(np.log(low), np.log(high))))
            for low, high in [(20, 2e5), (3, 3e4)]
        )
        if 2e3 < n * d < 2e7 and n * d * min(n, d) <= most_work:
            count -= 1
            yield n, d


def problems(count: int, seed: int) -> Iterator[tuple[str, cases.Array, int]]:
    rng = np.random.default_rng(seed)
    for n, d in shapes(rng, count, most_work=2e10):
        side = min(n, d)
        k = int(np.exp(rng.uniform(0, np.log(min(side, 400)))))
        ranks = np.arange(1.0, side + 1)
        power = rng.uniform(0.3, 1.5)
        spectra = {
            f"power {power:.1f}": ranks**-power,
            "flat": ranks**0,
            "geometric": 0.9 ** ranks.clip(0, 300),
            "spikes": np.where(ranks <= 10, 1, 0.02),
        }
        kind, dtype = (
            list(spectra)[rng.choice(4, p=[0.5, 0.15, 0.15, 0.2])],
            str(rng.choice(["f8", "f4"])),
        )
        yield (
            f"{cases.describe(n, d, k, dtype)}, {kind}",
            cases.with_deviations(n, d, spectra[kind], dtype),
            k,
        )


def run(count: int = 100, seed: int = 0) -> None:
    ratios = []

    def misses() -> Iterator[list[str]]:
        for name, X, k in problems(count, seed):
            n, d = X.shape
            time.sleep(0.15)  # until the threads that made the data stop spinning
            able = {
                "auto": True,
                "lanczos": True,
                "covariance_eigh": d < max(3 * n, 300),
                "gram": n < max(3 * d, 300),
                "full": n * d * min(n, d) < 2e8,
            }
            models = {
                solver: eigenpca.PCA(k).set_params(svd_solver=solver)
                for solver in filter(able.get, able)
            }
            times = {solver: float("inf") for solver in models}
            for _ in range(2):
                for solver, model in models.items():
                    times[solver] = min(
                        times[solver],
                        best_seconds(partial(model.fit, X), 0.02, 0.11 * (min(n, d) >= 250)),
                    )
            auto = times.pop("auto")
            best = min(times, key=times.__getitem__)
            ratios.append(auto / times[best])
            if ratios[-1] > 1.3:
                yield [
                    name,
                    f"{duration(auto)} {models['auto'].report_.solver}",
                    f"{duration(times[best])} {best}",
                    f"{ratios[-1]:.2f}",
                ]

    print_table(["over 1.3x", "auto", "best", "ratio"], misses())
    print(
        f"\nauto is within 1.3x of the best on {np.mean(np.array(ratios) <= 1.3):.0%} "
        f"of {count} problems; the worst is {max(ratios):.2f}x."
    )
