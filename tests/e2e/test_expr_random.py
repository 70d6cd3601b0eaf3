"""Seeded random jobs against NumPy. HEADRACE_TEST_SEEDS sets how many of each kind."""

# ruff: noqa: SIM905 (as literals, these lists would take a line for each word)

import os
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import oracle
from calculator import Calculator, close, equal, identical
from harness import DEVICE, Daemon
from random_jobs import Grower

pytest_plugins = ["calculator"]

# Fewer on a GPU, where each new chain must be compiled.
SEEDS = int(os.environ.get("HEADRACE_TEST_SEEDS", "400" if DEVICE == "cpu" else "160"))

CRAMPED = "2MiB"

# Adding 0 settles which zero a choice between 0.0 and -0.0 gave.
EXACT_MAPS = [
    *(f"{{x}} {op} {{y}}" for op in "+ - * / // % & | ^ << >> < >= ==".split()),
    *(
        f"{name}({{x}})"
        for name in "abs sqrt floor rint sign isnan nan_to_num float16 float32 bool".split()
    ),
    *["-{x}", "~{x}", "{x} * 3", "2.5 - {x}", "{x} ** 2", "1 / {x}", "{x} * {y} + {z}", "{x} > 0"],
    *["where({x}, {y}, {z})", "maximum({x}, {y}) + 0", "clip({x}, 1, 100)", "{x}.astype(float)"],
]
ROUNDED_MAPS = [
    "sin({x})",
    "exp({x}) * {y}",
    "{x} * {y} + {z}",
    "{x} / {y}",
    "hypot({x}, {y})",
    "tanh({x})",
]
SMALL_MAPS = [
    "{x} + {y}",
    "{x} + {y}",
    "{x} * {y}",
    "{x} + {y}.T",
    "where({x} > 0, {y}, 1)",
    "float32({x}.real)",
]


@pytest.mark.parametrize("seed", range(SEEDS // 2))
def test_elementwise_chains_over_views(calculator, seed):
    grower = Grower(seed)

    def make(shape):
        dtype = grower.random.choice(["bool", *oracle.INTEGERS, *oracle.FLOATS, *oracle.FLOATS])
        awkward = grower.rng.choice(oracle.awkward_values(dtype), shape)
        return np.where(
            grower.rng.random(shape) < 0.3, awkward, oracle.random_array(grower.rng, dtype, shape)
        )

    grower.add_inputs(make)
    maps = partial(grower.filled, EXACT_MAPS)
    grower.grow([maps] * 8 + [grower.index, grower.transpose, grower.reshape], 8, lambda _: True)
    case = grower.case()
    case.verify(calculator.run(case), grower.arrays, identical)


def is_small(x):
    """Sums and products of such values are exact in any order, so whole jobs can be compared."""
    if x.dtype.kind not in "fc":
        return bool(np.all(np.abs(x.astype(float)) < 2**20))
    return bool(np.all((np.abs(x) <= 256) & (x * 4 == np.rint(x * 4))))


def check_mix(calculator, grower, options=None):
    dtype = grower.random.choice(["float32", "float32", "float32", "int32", "int32", "complex128"])

    def make(shape):
        whole = partial(grower.rng.integers, -2, 3, shape)
        return np.asarray(whole() + 1j * whole() if dtype == "complex128" else whole(), dtype)

    grower.add_inputs(make)
    views = [grower.index, grower.shifted, grower.transpose, grower.reshape, grower.broadcast]
    operators = [grower.reduction, grower.centred, grower.filter, grower.filter, grower.product]
    maps = partial(grower.filled, SMALL_MAPS)
    grower.grow([*views, *operators, *operators, maps, maps], grower.random.randint(2, 9), is_small)
    matches = dict.fromkeys(grower.compute, equal)
    if grower.chance(0.3):
        statistics = [
            partial(grower.reduction, ["mean", "var", "std"]),
            partial(grower.centred, "mean"),
        ]
        grower.grow(statistics, 1, lambda _: True)
        scale = max(float(np.abs(x.astype(complex)).max(initial=1)) for x in grower.arrays.values())
        matches[list(grower.compute)[-1]] = close(64, floor=scale)
    case = grower.case() if options is None else replace(grower.case(), options=options)
    case.verify(calculator.run(case), grower.arrays, matches)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_operators_feeding_each_other(calculator, seed):
    check_mix(calculator, Grower(seed))


@pytest.mark.parametrize("seed", range(SEEDS // 2))
def test_joins_and_reshapes_between_operators(calculator, seed):
    grower = Grower(seed)
    grower.add_inputs(lambda shape: np.asarray(grower.rng.integers(-9, 9, shape), np.float32))
    views = [grower.index, grower.index, grower.shifted, grower.transpose]
    operators = [grower.joined, grower.joined, grower.reshape, grower.ranked]
    steps = [*views, *operators, *operators, grower.reduction]
    grower.grow(steps, grower.random.randint(2, 8), is_small)
    case = grower.case()
    case.verify(calculator.run(case), grower.arrays, equal)


@pytest.fixture(scope="module")
def cramped_client(tmp_path_factory):
    folder, roots = tmp_path_factory.mktemp("cramped"), [tmp_path_factory.getbasetemp()]
    with (
        Daemon(folder, "--device-memory", CRAMPED, roots=roots) as daemon,
        daemon.connect() as client,
    ):
        yield client


@pytest.mark.parametrize("seed", range(SEEDS // 4))
def test_larger_arrays_tiled_by_the_memory_budget(cramped_client, tmp_path, seed):
    check_mix(Calculator(cramped_client, tmp_path), Grower(seed, elements=400_000), options={})


@pytest.mark.parametrize("seed", range(SEEDS // 8))
def test_tiling_never_changes_a_bit_of_maps_and_filters(calculator, seed):
    grower = Grower(seed)
    dtype = grower.random.choice(["float32", "float64"])
    grower.add_inputs(partial(oracle.random_array, grower.rng, dtype))
    maps = partial(grower.filled, ROUNDED_MAPS)
    grower.grow(
        [maps, maps, grower.filter, grower.filter, grower.shifted, grower.transpose],
        5,
        lambda _: True,
    )
    whole = replace(grower.case(), options={})
    expected = calculator.run(whole)
    for _ in range(3):
        tiled = replace(whole, options=grower.tiling())
        tiled.verify(calculator.run(tiled), expected, identical)
