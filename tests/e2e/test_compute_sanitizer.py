"""Runs the kernels of chains and folds, in each shape of launch, under compute-sanitizer."""

import numpy as np

from sanitizer import check_finds_nothing, under_each_tool

EXPRESSIONS = [
    # Maps: aligned and odd rows, gathers, broadcasts, narrow and wide elements, a requirement.
    "x * 2 + x[::-1]",
    "exp(x.T[1:, ::3]) - x[0, 1:, None]",
    "uint8(x * 200)[:, 1:] + 1",
    "sqrt(complex128(x) - 0.5)",
    "int32(x * 4) ** int32(x * 3)",
    # Each reducer: along rows, down columns, and over all, in parts and in segments.
    *(
        f"{fold}({operand}, axis={axis})"
        for fold, operand in [
            ("sum", "x"),
            ("sum", "int8(x * 9)"),
            ("prod", "x + 0.5"),
            ("nanmean", "complex64(x)"),
            ("var", "x"),
            ("min", "uint8(x * 200)"),
            ("nanargmax", "x"),
        ]
        for axis in (None, 0, 1)
    ),
    "x.reshape(-1, 3).sum(axis=0)",
    *(
        f"uniform_filter({operand}, (4, 7), mode='{mode}')"
        for operand in ("x", "float64(x)")
        for mode in ("reflect", "mirror", "nearest", "wrap", "constant")
    ),
    *(
        f"{kind}(x[:70]) @ {kind}(x[:70].T)"
        for kind in ("float32", "float64", "complex64", "complex128")
    ),
    "x.reshape(67, 3, -1) @ x.reshape(67, -1, 3)",
]


@under_each_tool
def test_finds_nothing(setting, tmp_path):
    x = np.random.default_rng(0).random((201, 1001), np.float32)
    check_finds_nothing(setting, tmp_path, EXPRESSIONS, {"x": x})
