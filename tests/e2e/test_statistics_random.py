"""Seeded random jobs that sort, select, count and take, through views and in tiles of any size."""

import numpy as np
import pytest

import oracle
from calculator import equal

pytest_plugins = ["calculator"]


def random_view(rng, rank):
    steps = ", ".join(rng.choice([":", ":", "::-1", "::2", "1:"], rank))
    return f"x[{steps}].transpose({rng.permutation(rank).tolist()})"


def random_calls(rng, a, shape):
    axis = int(rng.integers(-len(shape), len(shape)))
    axes = tuple(rng.permutation(len(shape))[: rng.integers(1, len(shape) + 1)].tolist())
    q = rng.uniform(0, 100, rng.integers(1, 4)).tolist()
    places = rng.integers(-shape[axis], shape[axis], rng.integers(1, 6)).tolist()
    return [
        f"sort({a}, {axis})",
        f"argsort({a}, {axis}, stable=True)",
        f"median({a}, {axes}, keepdims={rng.random() < 0.5})",
        f"percentile({a}, {q}, {axes})",
        f"{a} > percentile({a}, {q[0]}, {axes}, keepdims=True)",
        f"histogram({a}, {rng.integers(1, 300)})[0]",
        f"take({a}, {places}, {axis})",
        f"take({a}, i, {axis}, mode='wrap').max({axis})",
    ]


@pytest.mark.parametrize("seed", range(12))
def test_random_jobs(calculator, seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(2, 8, rng.integers(1, 5))
    is_long = seed % 3 == 0
    shape[rng.integers(len(shape))] *= 200_000 // shape.prod() if is_long else rng.integers(1, 9)
    x = oracle.random_array(rng, rng.choice(["uint16", "float32"]), tuple(shape))
    inputs = {"x": x.copy(rng.choice(["C", "F"])), "i": rng.integers(-999, 999, 7)}
    a = random_view(rng, x.ndim)
    calls = random_calls(rng, a, oracle.evaluate(a, inputs).shape)
    chunk = rng.choice(["24KiB", "1MiB"] if is_long else ["200", "3000"])
    calculator.check(inputs, rng.choice(calls, 3, replace=False).tolist(), equal, chunk=str(chunk))
