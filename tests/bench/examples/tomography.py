"""The peer takes the first rows of every projection, and keeps their sinograms in memory."""

from collections.abc import Iterator

import h5py
import numpy as np
import tifffile

from tests.bench.examples.common import Example, Trial, blocks
from tests.bench.figures import Figure, error_figure

ROWS = 32


def peer(trial: Trial) -> None:
    xp, ndimage = trial.library.xp, trial.library.ndimage
    with h5py.File(trial.folder / "scan.h5") as file:
        scan, dark, flat = (file[f"exchange/data{end}"] for end in ("", "_dark", "_white"))
        angles, rows, n = scan.shape
        ramp = xp.fft.rfftfreq(2 * n).astype(xp.float32)
        filtered = np.empty((trial.part_of(rows), angles, n), np.float32)
        for at in blocks(len(filtered), ROWS):
            first = max(at.start - 1, 0)
            raw = xp.asarray(scan[:, first : at.stop + 1])
            usual = ndimage.median_filter(raw, size=(1, 3, 3))
            clean = xp.where(raw.astype(xp.float32) - usual > 5000, usual, raw)
            clean = clean[:, at.start - first : at.stop - first]
            d, f = (xp.asarray(x[:, at]).astype(xp.float32).mean(axis=0) for x in (dark, flat))
            sinograms = -xp.log(xp.maximum((clean - d) / (f - d), 1e-4)).transpose(1, 0, 2)
            lines = xp.fft.irfft(xp.fft.rfft(sinograms, 2 * n) * ramp)
            filtered[at] = trial.library.to_host(xp.ascontiguousarray(lines[..., :n]))

    # CuPy sorts to find percentiles, for which only a sample of the whole would fit on the device.
    sample = filtered if trial.share == 1 else filtered[:, ::16]
    ends = xp.percentile(xp.asarray(sample), xp.asarray([0.1, 99.9]))
    lo, hi = (float(end) for end in ends)
    np.save(trial.theirs / "ends.npy", [lo, hi])
    for row, sinogram in enumerate(filtered):
        scaled = xp.rint(xp.clip((xp.asarray(sinogram) - lo) / (hi - lo), 0, 1) * 65535)
        tifffile.imwrite(
            trial.theirs / f"{row:05}.tif", trial.library.to_host(scaled.astype(xp.uint16))
        )


def compare(trial: Trial) -> Iterator[Figure]:
    xp = trial.library.xp
    ends = [(trial.values["lo"], trial.values["hi"]), np.load(trial.theirs / "ends.npy").tolist()]
    lows, highs = zip(*ends, strict=True)
    span = min(highs) - max(lows)
    if trial.share == 1:
        yield error_figure("percentiles", max(np.ptp(lows), np.ptp(highs)) / span, 1e-4)

    errors = []
    for path in trial.theirs.glob("*.tif"):
        # A part has other percentiles than the whole, so both sides' scaling is undone.
        ours, theirs = (
            xp.clip(
                lo + xp.asarray(tifffile.imread(file)) * ((hi - lo) / 65535), max(lows), min(highs)
            )
            for file, (lo, hi) in zip(
                (trial.folder / "sinograms" / path.name, path), ends, strict=True
            )
        )
        errors.append(trial.library.difference(ours, theirs) / span)
    yield error_figure("sinograms", max(errors), 1e-4)


EXAMPLE = Example(peer, compare, share=1 / 16)
