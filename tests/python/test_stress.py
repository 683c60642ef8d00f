"""A quick slice of `make stress`."""

import sys

from oracle import ROOT

sys.path.insert(0, str(ROOT / "tests" / "stress"))


def test_the_first_cases_of_the_sweep():
    from check import check
    from problems import make

    solvers = set()
    for seed in range(500):
        case = make(seed)
        try:
            solvers.add(check(case)[0])
        except AssertionError as error:
            raise AssertionError(case.label) from error
    assert solvers == {"covariance_eigh", "gram", "full", "lanczos", "jacobi"}
