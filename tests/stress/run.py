"""The seeded sweep behind `make stress`: python tests/stress/run.py [cases] [first seed]

The instruction sets that this CPU has share the seeds, in processes of their own.
"""

import collections
import os
import subprocess
import sys

SETS = ["baseline", "avx2", "avx512"]


def sweep(seeds):
    from check import check
    from problems import make

    routes, worst, failures = collections.Counter(), [0.0, 0.0], 0
    for seed in seeds:
        case = make(seed)
        try:
            solver, *shares = check(case)
        except Exception as error:
            failures += 1
            print(f"{case.label}: {error!r:.200}", flush=True)
            continue
        routes[f"{case.route}/{solver}"] += 1
        worst = list(map(max, worst, shares))
    print(dict(sorted(routes.items())))
    print(f"worst error {worst[0]:.2f} and residual {worst[1]:.2f} of the bound")
    print(f"{len(seeds) - failures} passed, {failures} failed")
    return failures


def main(count=20_000, first=0, step=None):
    if step:
        return sweep(range(first, first + count, step))
    from eigenpca import _core

    sets = SETS[: SETS.index(_core.config()["available_isa"]) + 1]
    # Two threads even on a small machine, so that sums are really shared and merged.
    env = {
        **os.environ,
        "OMP_NUM_THREADS": "2",
        "OMP_WAIT_POLICY": "passive",
        "OPENBLAS_NUM_THREADS": "1",
    }
    command = lambda i: [sys.executable, __file__, str(count - i), str(first + i), str(len(sets))]  # noqa: E731
    runs = [
        subprocess.Popen(command(i), env={**env, "EIGENPCA_ISA": isa}) for i, isa in enumerate(sets)
    ]
    return sum(run.wait() != 0 for run in runs)


if __name__ == "__main__":
    sys.exit(bool(main(*map(int, sys.argv[1:]))))
