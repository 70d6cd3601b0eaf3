# The ten documents that are most like each query, exactly, with no index to build.
inputs:
  documents: documents.npy               # (documents, 384), float32
  queries: queries.npy
compute:
  d: documents / norm(documents, axis=1, keepdims=True)
  q: queries / norm(queries, axis=1, keepdims=True)
  scores, neighbours: knn(d, q, 10, metric="ip")
outputs:
  scores: scores.npy
  neighbours: neighbours.npy
