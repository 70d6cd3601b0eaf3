"""The peer takes the first planes, in slabs that overlap."""

from collections.abc import Iterator

import numpy as np
import tifffile

from tests.bench.examples.common import Example, Trial, blocks, open_zarr
from tests.bench.figures import Figure, error_figure

PLANES = 64
HALO = 4 + 2  # of the Gaussian, and of the closing


def peer(trial: Trial) -> None:
    xp, ndimage, to_host = trial.library.xp, trial.library.ndimage, trial.library.to_host
    paths = sorted((trial.folder / "slices").iterdir(), key=lambda path: int(path.stem[1:]))
    shape = (trial.part_of(len(paths)), *tifffile.imread(paths[0]).shape)
    masks = open_zarr(trial.theirs / "mask", "bool", shape)
    views = open_zarr(trial.theirs / "view", "uint8", shape)
    projection = xp.zeros(shape[1:], xp.uint8)
    for at in blocks(shape[0], PLANES):
        first = max(at.start - HALO, 0)
        inner = slice(at.start - first, at.stop - first)
        slab = xp.stack([xp.asarray(tifffile.imread(p)) for p in paths[first : at.stop + HALO]])
        smooth = ndimage.gaussian_filter(slab, sigma=(1, 2, 2), output=xp.float32)
        mask = ndimage.binary_closing(smooth > 900, xp.ones((3, 3, 3), bool))
        view = xp.rint(xp.clip((smooth[inner] - 1500) / 2600 + 0.5, 0, 1) * 255).astype(xp.uint8)
        masks[at], views[at] = to_host(mask[inner]), to_host(view)
        projection = xp.maximum(projection, view.max(axis=0))
    tifffile.imwrite(trial.theirs / "projection.tif", to_host(projection))


def compare(trial: Trial) -> Iterator[Figure]:
    # A voxel that lies within rounding of the threshold, or of a half, may go either way.
    for name, share in (("mask", 1e-5), ("view", 1e-3)):
        theirs = open_zarr(trial.theirs / name).read().result()
        ours = open_zarr(trial.folder / "cells.zarr" / name)[: len(theirs)].read().result()
        differing = np.count_nonzero(ours != theirs) / ours.size
        yield error_figure(f"share of the {name} that differs", differing, share)
    if trial.share == 1:
        ours, theirs = (tifffile.imread(f / "projection.tif") for f in (trial.folder, trial.theirs))
        yield error_figure("projection", trial.library.difference(ours, theirs), 1)


EXAMPLE = Example(peer, compare, share=1 / 16)
