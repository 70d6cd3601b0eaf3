# An MMSE equaliser: tells 80 users' symbols apart, on each of very many subcarriers.
inputs:
  h: channels.npy                        # (subcarriers, 128 antennas, 80 users), complex64
  y: received.npy                        # (subcarriers, 128 antennas, 4 symbols)
compute:
  noise: 0.25
  matched: h.mT.conj()
  gram: matched @ h + noise * eye(80, dtype=float32)
  x: cho_solve(cholesky(gram), matched @ y)

  # How far the estimates lie from the nearest of the symbols 1+1j, 1-1j, -1+1j and -1-1j.
  error: sqrt(mean((abs(x.real) - 1) ** 2 + (abs(x.imag) - 1) ** 2))
outputs:
  x: symbols.npy
  error: "-"
