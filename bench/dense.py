"""The headline race: fit, on the rows of cases.DENSE."""

from __future__ import annotations

import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

import cases
import eigenpca
from contenders import DEFAULT, OURS, contenders, singular_values_of
from race import time_all, with_peak_bytes
from report import draw_chart, duration, megabytes, print_table


def run(programs: Path, chart: Path | None) -> None:
    threads = str(eigenpca._core.config()["threads"])
    flops, bandwidth = map(
        float, subprocess.check_output([programs / "eigenpca_limits", threads]).split()
    )
    print(
        f"\nLimits: {flops / 1e9:.0f} GFLOP/s in float64, {bandwidth / 1e9:.0f} GB/s from memory."
    )
    speedups: dict[str, list[float]] = {
        "than scikit-learn's default": [],
        "than the fastest peer": [],
    }
    everyone: list[list[str]] = []
    over_exact: list[float] = []

    def rows() -> Iterator[list[str]]:
        for n, d, k, dtype in cases.DENSE:
            name = cases.describe(n, d, k, dtype)
            X = cases.power_law(n, d, dtype)
            exact = cases.singular_values(X)
            count = k or min(n, d)
            field = contenders(X, k)
            errors, memory = {}, {}
            for who, work in field.items():
                result, memory[who] = with_peak_bytes(work)
                errors[who] = cases.share_of_bound(
                    singular_values_of(result, n, count), exact, dtype
                )
            times = time_all(field)
            best = min((who for who in times if who != OURS), key=times.__getitem__)
            ratios = [times[who] / times[OURS] for who in (DEFAULT, best)]
            for column, ratio in zip(speedups.values(), ratios, strict=True):
                column.append(ratio)
            over_exact.append(
                min(t for who, t in times.items() if who != OURS and errors[who] <= 1) / times[OURS]
            )
            # The least arithmetic: the smaller cross product, or a Krylov basis of 2k vectors.
            least = max(
                n * d * min(n, d, 8 * count) / (flops * 8 / X.itemsize), X.nbytes / bandwidth
            )
            mark = {who: "*" * (error > 1) for who, error in errors.items()}
            everyone.extend(
                [
                    name,
                    who,
                    duration(t),
                    f"{t / times[OURS]:.1f}x",
                    megabytes(memory[who]),
                    f"{errors[who]:.1g}",
                ]
                for who, t in times.items()
            )
            yield [
                name,
                duration(times[OURS]),
                f"{least / times[OURS]:.0%}",
                f"{errors[OURS]:.0e}",
                f"{duration(times[DEFAULT])}{mark[DEFAULT]}",
                f"**{ratios[0]:.1f}x**",
                f"{duration(times[best])}{mark[best]} {best}",
                f"**{ratios[1]:.1f}x**",
                f"{megabytes(memory[OURS])} / {megabytes(memory[DEFAULT])}",
            ]
        default, fastest = (f"**{geometric_mean(column):.1f}x**" for column in speedups.values())
        yield ["geometric mean", "", "", "", "", default, "", fastest, ""]

    header = [
        "data",
        OURS,
        "of limit",
        "error / bound",
        DEFAULT,
        "speed-up",
        "fastest peer",
        "speed-up",
        "memory: ours / default",
    ]
    print_table(header, rows())
    print("\n\\* Approximate: outside the bound that eigenpca meets.")
    print(f"Against the fastest peer that meets it: {geometric_mean(over_exact):.1f}x.")
    print_table(
        ["data", "contender", "time", "over ours", "peak memory", "error / bound"], everyone
    )
    if chart:
        draw_chart(chart, [cases.describe(*case) for case in cases.DENSE], speedups)
