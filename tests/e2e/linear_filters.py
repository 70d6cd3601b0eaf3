"""Checks linear filters against SciPy's in double precision."""

import numpy as np
import scipy.ndimage

import oracle
from calculator import Case, equal

MODES = ["reflect", "mirror", "nearest", "wrap", "constant"]
NAMES = [
    *["gaussian_filter", "gaussian_filter1d", "gaussian_laplace", "gaussian_gradient_magnitude"],
    *["uniform_filter", "uniform_filter1d", "sobel", "prewitt", "laplace"],
    *["correlate", "convolve", "correlate1d", "convolve1d"],
]


class Reference:
    """Evaluates an expression with no filter rounding. Notes the dtype that the last would give,
    and the size of the numbers that went into any."""

    def __init__(self, text, inputs):
        self.dtype, self.scale = None, 0.0
        names = {name: self._wide(getattr(scipy.ndimage, name)) for name in NAMES}
        self.values = oracle.evaluate(text, {**inputs, **names})
        self.scale = max(self.scale, largest(self.values))

    def _wide(self, function):
        def wide(x, *args, output=None, **kwargs):
            x = np.asarray(x)
            values = function(x.astype(np.result_type(x, float)), *args, **kwargs)
            own = np.result_type(x, np.complex64) if values.dtype.kind == "c" else x.dtype
            self.dtype = np.dtype(output or own)
            self.scale = max(self.scale, largest(x))
            return values

        return wide

    def rounded(self):
        with np.errstate(over="ignore"):
            is_whole = self.dtype.kind not in "fc"
            return oracle.cast(self.dtype, np.rint(self.values) if is_whole else self.values)

    def match(self, got, want):
        if got.dtype.kind not in "fc":
            # SciPy's own rounding errors may put a tie on either side.
            near = np.abs(got - self.values) <= 0.5 + 1e-14 * self.scale
            return (got == want) | near
        working = np.finfo(np.result_type(got, np.float32)).eps
        tolerance = 16 * working * self.scale + np.finfo(got.dtype).eps * np.abs(self.values)
        return equal(got, want) | (np.abs(got - self.values) <= tolerance)


def largest(x):
    sizes = np.abs(x.astype(complex))
    return float(np.max(sizes, initial=0, where=np.isfinite(sizes)))


def check(calculator, inputs, expressions, **options):
    """Runs the expressions, each of which ends in a filter, as one job. Returns their values."""
    case = Case.of(inputs, expressions, **options)
    references = {name: Reference(text, inputs) for name, text in case.compute.items()}
    got = calculator.run(case)
    case.verify(
        got,
        {name: reference.rounded() for name, reference in references.items()},
        {name: reference.match for name, reference in references.items()},
    )
    return got
