inputs:
  a: {path: a.raw, dtype: ">u2", shape: &s [-1, '4'], offset: 1KiB, decode: cf}  # raw
  b: [b.npy, c.npy]
compute:
  y: >
    a +
    b
outputs:
  a: "-"
  y:
    path: y.zarr
    chunks: *s
    compressor: ~
    dimension_names: [t, null]
    attrs: {a: 0.5, b: [.nan, -.inf, 0x1F, True], c: {d: !!str 1}}
options: {overwrite: yes, priority: low}
