"""Seeded random jobs, grown a definition at a time from those that NumPy accepts."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Sequence

import numpy as np

import oracle
from calculator import Case
from harness import Json

MODES = ["reflect", "mirror", "nearest", "wrap", "constant"]


class Grower:
    """Each public method gives the text of one random step from the arrays so far."""

    def __init__(self, seed: int, elements: int = 1500) -> None:
        """An input has about `elements` at most, and no result more than twice that."""
        self.elements = elements
        self.random = random.Random(seed)
        self.rng = np.random.default_rng(seed)
        self.inputs: dict[str, np.ndarray] = {}
        self.arrays: dict[str, np.ndarray] = {}
        self.compute: dict[str, str] = {}

    def add_inputs(self, make: Callable[[tuple[int, ...]], np.ndarray]) -> None:
        """Three, whose shapes broadcast together."""
        pick = self.random.choice
        rank = pick([0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 5, 8])
        longest = int(self.elements ** (1 / max(rank, 1)))
        shape = [self.random.randint(1, longest) for _ in range(rank)]
        if rank > 1 and self.chance(0.3):
            shape[-1] = shape[-2]
        if rank and self.chance(0.03):
            shape[self.random.randrange(rank)] = 0
        narrowed = [pick([n, n, 1]) for n in shape[self.random.randint(0, rank) :]]
        for name, extents in zip("abc", [shape, shape, narrowed], strict=True):
            self.inputs[name] = self.arrays[name] = make(tuple(extents)).copy(pick("CCF"))

    def grow(
        self, steps: Sequence[Callable[[], str]], count: int, keep: Callable[[np.ndarray], bool]
    ) -> None:
        goal = len(self.compute) + count
        while len(self.compute) < goal:
            text = self.random.choice(steps)()
            value = oracle.attempt(text, self.arrays)
            if value is None or value.ndim > 8 or value.size > 2 * self.elements or not keep(value):
                continue
            # Scalars and empty arrays soon take over unless they are held back.
            if value.size > 1 or self.chance(0.2):
                name = f"t{len(self.compute)}"
                self.compute[name], self.arrays[name] = text, value

    def case(self) -> Case:
        """The last name is an output, and so are some of the others."""
        *earlier, last = self.compute
        outputs = [name for name in earlier if self.chance(0.25)]
        return Case(self.inputs, self.compute, self.tiling(), [*outputs, last])

    def tiling(self) -> Json:
        pick = self.random.choice
        return {
            "chunk": pick([8, 24, 64, 200, 700, 4096, 1 << 20]),
            "buffers": pick([1, 2, 3, 4]),
            "streams": pick([1, 2]),
        }

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def operand(self) -> tuple[str, tuple[int, ...]]:
        """Mostly a recent one, so that chains grow long."""
        names = list(self.arrays)
        name = self.random.choice(names[-2:] if self.chance(0.6) else names)
        return name, self.arrays[name].shape

    def some_axes(self, rank: int) -> tuple[int, ...]:
        return tuple(self.random.sample(range(rank), self.random.randint(min(rank, 1), rank)))

    def filled(self, forms: Sequence[str]) -> str:
        x, y, z = (self.operand()[0] for _ in range(3))
        return self.random.choice(forms).format(x=x, y=y, z=z)

    def index(self) -> str:
        x, shape = self.operand()
        items = []
        for extent in shape:
            start, stop = sorted(self.random.randint(0, extent) for _ in range(2))
            step = self.random.choice([2, 3, -1, -2])
            items += ["None"] * self.chance(0.08)
            items.append(
                self.random.choice(
                    [
                        ":",
                        ":",
                        f"::{step}",
                        f"{start}:{stop + 1}",
                        f"{stop}::{step}",
                        f"{start - extent}",
                    ]
                )
            )
        return f"{x}[{', '.join([*items, '...'])}]"

    def shifted(self) -> str:
        """Two views of one array, which need different boxes of it in one step."""
        x, shape = self.operand()
        before = ":, " * self.random.randrange(max(len(shape), 1))
        first, second = self.random.choice(
            [("1:", ":-1"), (":", "::-1"), (":", ":1"), (":-1:2", "1::2")]
        )
        return f"{x}[{before}{first}] + {x}[{before}{second}]"

    def transpose(self) -> str:
        x, shape = self.operand()
        return f"transpose({x}, {self.random.sample(range(len(shape)), len(shape))})"

    def reshape(self) -> str:
        x, shape = self.operand()
        rest, extents = math.prod(shape), []
        for _ in range(self.random.randint(0, 3)):
            extents.append(
                self.random.choice([n for n in range(1, max(rest, 1) + 1) if rest % n == 0])
            )
            rest //= extents[-1]
        return f"{x}.reshape({[*extents, rest]})"

    def broadcast(self) -> str:
        x, shape = self.operand()
        return f"broadcast_to({x}, {(2, *(3 if n == 1 else n for n in shape))})"

    def reduction(
        self, names: Sequence[str] = ("sum", "sum", "max", "min", "argmax", "any")
    ) -> str:
        x, shape = self.operand()
        name, axes = self.random.choice(names), self.some_axes(len(shape))
        axis = None if self.chance(0.15) or not axes else axes[0] if "arg" in name else axes
        return f"{name}({x}, axis={axis}, keepdims={self.chance(0.5)})"

    def centred(self, name: str = "max") -> str:
        x, shape = self.operand()
        return f"{x} - {name}({x}, axis={self.some_axes(len(shape))}, keepdims=True)"

    def filter(self) -> str:
        x, shape = self.operand()
        axes = self.some_axes(len(shape))[:3]
        sizes = [self.random.choice([1, 2, 2, 3, 4, 5, 8]) for _ in axes]
        origins = [self.random.randrange(n) - n // 2 if self.chance(0.3) else 0 for n in sizes]
        modes = [self.random.choice(MODES) for _ in axes]
        return f"uniform_filter({x}, {sizes}, mode={modes}, cval=2, origin={origins}, axes={axes})"

    def product(self) -> str:
        (x, left), (y, right) = self.operand(), self.operand()
        # A tall matrix times a wide one would be too large even to try.
        if max(left, default=0) * max(right, default=0) > 20 * self.elements:
            return f"{x}.ravel() @ {y}.ravel()"
        return self.random.choice([f"{x} @ {y}", f"{x} @ {y}.mT", f"{x}.mT @ {y}"])

    def joined(self) -> str:
        x, shape = self.operand()
        axis = self.random.randrange(max(len(shape), 1))
        widths = [[self.random.choice([0, 0, 1, 3]) for _ in range(2)] for _ in shape]
        mode = self.random.choice(["constant", "edge", "reflect", "symmetric", "wrap"])
        forms = [
            f"concatenate([{x}, {self.operand()[0]}], {axis})",
            f"concatenate([{x}, flip({x}) + 1, {x}[{':, ' * axis}1::2]], {axis})",
            f"stack([{x}, -{x}], {axis})",
            f"roll({x}, {self.random.randint(-5, 5)}, {self.random.choice([axis, axis, None])})",
            f"pad({x}, {widths}, '{mode}')",
            f"repeat({x}, 2, {axis})",
            f"{x} + arange({x}.shape[-1], dtype=int8)",
        ]
        return self.random.choice(forms)

    def ranked(self) -> str:
        """An operator that takes an axis whole, or a window along one."""
        x, shape = self.operand()
        axis = self.random.randrange(max(len(shape), 1))
        window = f"{self.random.randint(2, 4)}, mode='{self.random.choice(MODES)}', axes=({axis},)"
        forms = [
            f"sort({x}, {axis})",
            f"take({x}, [0, -1, 0], {axis})",
            f"maximum_filter({x}, {window})",
            f"grey_opening({x}, {window})",
        ]
        return self.random.choice(forms)
