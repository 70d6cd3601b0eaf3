"""Embeddings of documents and of queries, in clusters by topic and of uneven lengths."""

import math
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from synthetic import in_parallel, main, new_npy, noise

WIDTH, TOPICS, QUERIES, STEP = 384, 2000, 1000, 1024


def generate(folder: Path, size: float) -> None:
    topics = np.random.default_rng(2).standard_normal((TOPICS, WIDTH), np.float32)

    def embed(count: int, random: Generator) -> NDArray[np.float32]:
        vectors: NDArray[np.float32] = topics[random.integers(TOPICS, size=count)]
        vectors += noise(random, count, WIDTH)
        vectors *= 0.5 + random.random((count, 1), np.float32)
        return vectors

    count = STEP * math.ceil(size / (4 * WIDTH * STEP))
    documents = new_npy(folder / "documents.npy", np.float32, (count, WIDTH))

    def make_rows(at: int, random: Generator) -> None:
        documents[at : at + STEP] = embed(STEP, random)

    in_parallel(make_rows, count, STEP)
    np.save(folder / "queries.npy", embed(QUERIES, np.random.default_rng(3)))


if __name__ == "__main__":
    main(generate, __doc__)
