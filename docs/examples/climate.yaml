# From hourly winds over the sea to daily anomalies of their speed, and a global index.
inputs:
  u: winds.zarr/u                        # (hours, latitudes, longitudes), NaN on land and in gaps
  v: winds.zarr/v
  latitude: winds.zarr/latitude
compute:
  speed: hypot(u, v)
  daily: nanmean(speed.reshape(-1, 24, *speed.shape[1:]), axis=1)
  anomaly: daily - nanmean(daily, axis=0)

  # A cell counts by its area, on the days on which it has a value.
  area: where(isnan(anomaly), 0, cos(deg2rad(latitude))[:, None])
  index: nansum(anomaly * area, axis=(1, 2)) / sum(area, axis=(1, 2))
outputs:
  anomaly:
    path: results.zarr/anomaly
    dimension_names: [day, latitude, longitude]
    attrs: {units: m/s}
  index: index.npy
