"""Nearest neighbours as PyTorch's users search: a product and a selection for each chunk."""

import time

import numpy as np

from tests.bench.data import Array, runs_of

CHUNK = 1 << 17  # rows, whose scores for 10,000 queries take 5 GB


def with_torch(base: Array, queries: Array, k: int) -> tuple[float, Array]:
    """The seconds, and the squared distances.

    The tensor cores are exact here: TF32 holds a byte, and float32 every sum over 128 of them.
    """
    import torch

    def search(rows: Array) -> Array:
        q = torch.from_numpy(queries).cuda().float()
        scores = torch.empty((len(q), 0), device="cuda")
        indices = torch.empty((len(q), 0), dtype=torch.int64, device="cuda")
        for at in runs_of(len(rows), CHUNK):
            pinned = torch.empty(rows[at].shape, dtype=torch.uint8, pin_memory=True)
            np.copyto(pinned.numpy(), rows[at])
            part = pinned.to("cuda", non_blocking=True).float()
            # With the queries doubled and no factor, the sum is part of the product's kernel.
            near = torch.addmm((part * part).sum(1), -2 * q, part.T).topk(
                min(k, len(part)), largest=False, sorted=False
            )
            scores, order = torch.cat([scores, near.values], 1).topk(k, largest=False)
            indices = torch.cat([indices, near.indices + at.start], 1).gather(1, order)
        return np.asarray((scores + (q * q).sum(1, keepdim=True)).cpu())

    torch.set_float32_matmul_precision("high")
    search(base[: 2 * CHUNK])  # loads the kernels
    start = time.perf_counter()
    distances = search(base)
    seconds = time.perf_counter() - start
    torch.cuda.empty_cache()
    return seconds, distances
