# Finds the nuclei in a fluorescence stack, and makes 8-bit pictures of it.
inputs:
  stack: "slices/*.tif"                  # (planes, rows, columns), uint16
compute:
  threshold: 900
  level: 1500
  window: 2600

  smooth: gaussian_filter(stack, sigma=(1, 2, 2), output=float32)
  mask: binary_closing(smooth > threshold, ones((3, 3, 3)))
  view: uint8(rint(clip((smooth - level) / window + 0.5, 0, 1) * 255))
  projection: view.max(axis=0)
outputs:
  mask: cells.zarr/mask
  view: cells.zarr/view
  projection: projection.tif
