# From a scan's projections to filtered sinograms, ready for back-projection.
inputs:
  scan: scan.h5::/exchange/data          # (angles, rows, columns), uint16
  dark: scan.h5::/exchange/data_dark
  flat: scan.h5::/exchange/data_white
compute:
  # Stray photons leave single bright pixels.
  usual: median_filter(scan, size=(1, 3, 3))
  clean: where(float32(scan) - usual > 5000, usual, scan)

  d: mean(float32(dark), axis=0)
  f: mean(float32(flat), axis=0)
  absorption: -log(maximum((clean - d) / (f - d), 1e-4))
  sinograms: absorption.transpose(1, 0, 2)

  # Lines are padded to twice their length, so that the filter does not wrap round.
  n: scan.shape[2]
  ramp: float32(rfftfreq(2 * n))
  filtered: irfft(rfft(sinograms, 2 * n) * ramp)[..., :n]

  lo, hi: float32(percentile(filtered, [0.1, 99.9]))
  slices: uint16(rint(clip((filtered - lo) / (hi - lo), 0, 1) * 65535))
outputs:
  slices: "sinograms/{:05}.tif"
  lo: "-"
  hi: "-"
