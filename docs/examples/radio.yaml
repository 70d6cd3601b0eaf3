# A spectrometer for a receiver's samples, which runs until the stream ends.
inputs:
  iq: {path: /dev/stdin, dtype: int8, shape: [-1, 4096, 2]}
compute:
  voltage: float32(iq[..., 0]) + 1j * float32(iq[..., 1])
  spectrum: fft(voltage * float32(hanning(4096)))
  power: spectrum.real ** 2 + spectrum.imag ** 2
  waterfall: fftshift(power.reshape(-1, 256, 4096).mean(axis=1), axes=1)
  brightest: waterfall.mean(axis=0).argmax()
outputs:
  waterfall: waterfall.npy
  brightest: "-"
