"""The peer takes the first latitudes, and keeps their daily means on the device."""

import warnings
from collections.abc import Iterator

import numpy as np

from tests.bench.examples.common import Example, Trial, blocks, open_zarr
from tests.bench.figures import Figure, error_figure

HOURS = 8 * 24


def peer(trial: Trial) -> None:
    xp, to_host = trial.library.xp, trial.library.to_host
    u, v, latitude = (open_zarr(trial.folder / "winds.zarr" / n) for n in ("u", "v", "latitude"))
    rows = trial.part_of(u.shape[1])
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # land is all NaN
        means = []
        for at in blocks(u.shape[0], HOURS):
            speed = xp.hypot(*(xp.asarray(wind[at, :rows].read().result()) for wind in (u, v)))
            means.append(xp.nanmean(speed.reshape(-1, 24, *speed.shape[1:]), axis=1))
        daily = xp.concatenate(means)
        anomaly = daily - xp.nanmean(daily, axis=0)
    cosine = xp.cos(xp.deg2rad(xp.asarray(latitude[:rows].read().result())))
    area = xp.where(xp.isnan(anomaly), 0, cosine[:, None])
    index = xp.nansum(anomaly * area, axis=(1, 2)) / area.sum(axis=(1, 2))
    open_zarr(trial.theirs / "anomaly", "float32", anomaly.shape)[...] = to_host(anomaly)
    np.save(trial.theirs / "index.npy", to_host(index))


def compare(trial: Trial) -> Iterator[Figure]:
    theirs = open_zarr(trial.theirs / "anomaly").read().result()
    ours = open_zarr(trial.folder / "results.zarr/anomaly")[:, : theirs.shape[1]].read().result()
    yield error_figure("anomalies, m/s", trial.library.difference(ours, theirs), 1e-4)
    if trial.share == 1:
        ours, theirs = (np.load(f / "index.npy") for f in (trial.folder, trial.theirs))
        yield error_figure("index, m/s", trial.library.difference(ours, theirs), 1e-6)


EXAMPLE = Example(peer, compare)
