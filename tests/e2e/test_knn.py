"""knn against a direct search in float64."""

import numpy as np
import pytest

import sanitizer
from calculator import Case
from harness import DEVICE, RpcError

pytest_plugins = ["calculator"]

METRICS = ["l2", "ip", "cosine"]


def costs_of(base, query, metric):
    """Lower is better. Equal rows get equal costs, which a BLAS product would not promise."""
    if metric == "l2":
        return ((base - query) ** 2).sum(axis=1)
    products = (base * query).sum(axis=1)
    if metric == "ip":
        return -products
    squares = (base * base).sum(axis=1) * (query * query).sum()
    cosines = np.copysign(np.sqrt(products**2 / squares), products)
    return 1 - np.clip(np.where(squares == 0, products * 0, cosines), -1, 1)


def direct_search(base, queries, k, metric):
    base, shape = base.astype(np.float64), (*queries.shape[:-1], k)
    queries = queries.astype(np.float64).reshape(np.prod(shape[:-1], dtype=int), base.shape[1])
    with np.errstate(all="ignore"):
        costs = np.reshape([costs_of(base, query, metric) for query in queries], (-1, len(base)))
        indices = np.argsort(costs, axis=1, kind="stable")[:, :k]
        distances = np.take_along_axis(costs, indices, 1) * (-1 if metric == "ip" else 1)
        return distances.astype(np.float32).reshape(shape), indices.reshape(shape)


def run(calculator, inputs, calls, **options):
    """The distances and indices of each call, from one job."""
    compute = {f"d{n}, i{n}": call for n, call in enumerate(calls)}
    names = [name for pair in compute for name in pair.split(", ")]
    found = calculator.run(Case(inputs, compute, options, names))
    return [(found[f"d{n}"], found[f"i{n}"]) for n in range(len(calls))]


def verify(found, base, queries, k, metric):
    distances, indices = direct_search(base, queries, k, metric)
    np.testing.assert_array_equal(found[1], indices, metric, strict=True)
    floor = 1e-15 if metric == "cosine" else 0
    np.testing.assert_allclose(found[0], distances, 2e-7, floor, err_msg=metric, strict=True)


def check(calculator, base, queries, k, metrics=METRICS, **options):
    calls = [f"knn(b, q, {k}, metric='{metric}')" for metric in metrics]
    results = run(calculator, {"b": base, "q": queries}, calls, **options)
    for found, metric in zip(results, metrics, strict=True):
        verify(found, base, queries, k, metric)
    return results


def vectors(seed, count, dimension, dtype="float32"):
    random = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return random.standard_normal((count, dimension)).astype(dtype)
    limits = np.iinfo(dtype)
    return random.integers(limits.min, limits.max, (count, dimension), dtype, endpoint=True)


@pytest.mark.parametrize(
    ("dtype", "rows", "queries", "dimension", "k", "metrics"),
    [
        ("float32", 3001, 70, 128, 10, METRICS),
        ("float32", 1500, 5, 100, 1024, ["l2"]),
        ("float32", 300, 4, 4096, 30, ["cosine"]),
        ("float32", 20_011, 1, 3, 100, ["l2"]),
        ("uint8", 2500, 33, 128, 1, METRICS),
        ("uint8", 700, 9, 960, 17, ["l2"]),
        ("int8", 3000, 300, 1, 33, METRICS),
        ("float16", 1025, 257, 20, 7, ["ip"]),
        ("float64", 100, 300, 130, 65, ["cosine"]),
    ],
)
def test_random_vectors(calculator, dtype, rows, queries, dimension, k, metrics):
    base = vectors(1, rows, dimension, dtype)
    check(calculator, base, vectors(2, queries, dimension, dtype), k, metrics)


def test_tiling_changes_no_bit(calculator):
    base, queries = vectors(3, 1500, 12), vectors(4, 13, 12)
    whole = check(calculator, base, queries, 5)
    for chunk in [700, "4KiB", "20KiB"]:
        np.testing.assert_array_equal(check(calculator, base, queries, 5, chunk=chunk), whole)


def test_a_tile_of_many_rows(calculator):
    base, queries = vectors(29, 300_000, 3, "uint8"), vectors(30, 5, 3, "uint8")
    check(calculator, base, queries, 50, ["l2"], chunk="4MiB")


@pytest.mark.skipif(not DEVICE.startswith("cuda"), reason="a CPU would take minutes")
def test_indices_past_32_bits(calculator):
    [(_, indices)] = run(calculator, {}, ["knn(arange(2**32 + 2)[:, None], [1], 3, 'ip')"])
    np.testing.assert_array_equal(indices, [2**32 + 1, 2**32, 2**32 - 1])


def test_every_row_finds_itself_on_a_full_device(calculator):
    """Enough blocks to keep every multiprocessor busy, where a missing barrier loses rows."""
    base = vectors(33, 60_000 if DEVICE.startswith("cuda") else 3000, 128)
    [(distances, indices)] = run(calculator, {"b": base}, ["knn(b, b, 1)"])
    np.testing.assert_array_equal(indices[:, 0], np.arange(len(base)))
    assert not distances.any()


def test_more_queries_than_one_batch(calculator):
    base, few = vectors(5, 300, 4), vectors(6, 101, 4)
    queries = np.tile(few, (170, 1))
    [(d, i)] = run(calculator, {"b": base, "q": queries}, ["knn(b, q, 3)"])
    verify((d[:101], i[:101]), base, few, 3, "l2")
    np.testing.assert_array_equal([d[101:], i[101:]], [d[:-101], i[:-101]])


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_integer_scores_are_ranked_before_they_are_rounded(calculator, dtype):
    limits = np.iinfo(dtype)
    base = np.full((600, 4096), limits.max, dtype)
    queries = np.array([[limits.min] * 4096, [limits.max] * 4096], dtype)
    base[:, :8] = np.random.default_rng(7).integers(0, 2, (600, 8))
    queries[:, :8] = 1
    for distances, indices in check(calculator, base, queries, 200, ["l2", "ip"]):
        assert np.any((np.diff(distances) == 0) & (np.diff(indices) < 0))


@pytest.mark.parametrize("offset", [0, 1000, "clusters"])
def test_near_duplicates_do_not_cancel(calculator, offset):
    if offset == "clusters":
        offset = np.tile(300 * vectors(8, 3, 16), (500, 1))
    originals = vectors(9, 1500, 16) + offset
    base = np.concatenate([originals + 3e-4 * vectors(10, 1500, 16), originals])
    distances, indices = check(calculator, base, originals[:50], 4, ["l2", "ip"])[0]
    assert np.all(distances[:, 0] == 0)
    np.testing.assert_array_equal(indices[:, :2], np.arange(50)[:, None] + [1500, 0])


def test_rows_that_a_rough_product_cannot_tell_apart(calculator):
    """Each query's best rows lie on a shell that is far thinner than float16's rounding."""
    queries = vectors(11, 20, 4)
    directions = vectors(12, 8000, 4)
    radii = 0.05 / np.linalg.norm(directions, axis=1, keepdims=True)
    check(calculator, np.tile(queries, (400, 1)) + radii * directions, queries, 5)
    check(calculator, np.tile(queries, (400, 1)) + 1e-4 * directions, queries, 5, ["ip"])


@pytest.mark.parametrize("chunk", ["16KiB", "4MiB"])
def test_equal_rows_tie_to_the_lower_index(calculator, chunk):
    distinct = vectors(13, 37, 12)
    base = distinct[np.random.default_rng(14).integers(0, 37, 3000)]
    for distances, _ in check(calculator, base, distinct[:9], 150, ["l2", "cosine"], chunk=chunk):
        assert np.all(distances[:, :50] == 0)
    for _, indices in check(calculator, np.tile(base[0], (3000, 1)), distinct[:3], 20, chunk=chunk):
        assert np.all(indices == np.arange(20))


def test_a_base_sorted_from_worst_to_best(calculator):
    base, queries = vectors(15, 9000, 8), vectors(16, 2, 8)
    for metric in METRICS:
        ordered = base[np.argsort(-costs_of(base, queries[0], metric))]
        check(calculator, ordered, queries, 40, [metric], chunk="64KiB")


@pytest.mark.parametrize("size", [1e-42, 1e-20, 1e18, 1e37])
def test_extreme_sizes(calculator, size):
    base, queries = vectors(17, 1000, 8), vectors(18, 6, 8)
    check(calculator, base * np.float32(size), queries * np.float32(size), 5)
    base[::7] *= np.float32(size)
    queries[::2] *= np.float32(size)
    check(calculator, base, queries, 5, ["ip", "cosine"])


@pytest.mark.parametrize("k", [6, 700])
def test_nan_infinities_and_zero_vectors(calculator, k):
    base, queries = vectors(19, 700, 8), vectors(20, 8, 8)
    for array, step in [(base, 50), (queries, 8)]:
        array[0::step, 1] = np.nan
        array[1::step, 2] = np.inf
        array[2::step, 2] = -np.inf
        array[3::step] = 0
    check(calculator, base, queries, k)
    check(calculator, np.abs(base), -np.abs(queries), k)
    base[4:] = np.nan
    check(calculator, base, queries, k)


@pytest.mark.parametrize("dtype", ["float64", "int8"])
def test_lists_close_only_when_no_later_row_could_enter(calculator, dtype):
    base, queries = vectors(31, 2000, 16, dtype), vectors(32, 5, 16, dtype)
    base[::400] = queries[0]
    queries[1] = 0
    if dtype == "float64":
        base[:600, 0] = queries[2, 0] = np.nan
        queries[3] *= 1e-170
    check(calculator, base, queries, 3, ["l2", "ip"], chunk=300 * base[0].nbytes)
    check(calculator, base, queries[1:], 3, ["cosine"], chunk=300 * base[0].nbytes)


def test_shapes_views_and_dtypes(calculator):
    b, q, u = vectors(21, 900, 8), vectors(22, 12, 8), vectors(23, 400, 8, "uint8")
    small = np.round(b * 9)
    searches = {
        "b, q[3]": (b, q[3]),
        "b, q.reshape(2, 3, 2, 8)": (b, q.reshape(2, 3, 2, 8)),
        "b[::-3, ::2], q[1::2, 4:]": (b[::-3, ::2], q[1::2, 4:]),
        "f, q * 2": (b, q * 2),
        "u, q": (u, q),
        "u, int8(u[:5])": (u, u[:5].astype(np.int8)),
        "u > 99, u[:5] < 99": (u > 99, u[:5] < 99),
        "u[:, :2], [[1, 300]]": (u[:, :2], np.array([[1, 300]])),
        "bfloat16(s), bfloat16(s[:4])": (small, small[:4]),
        "b, q[:0]": (b, q[:0]),
        "b[:, :0], q[:, :0]": (b[:, :0], q[:, :0]),
        "b[:4], q": (b[:4], q),
    }
    inputs = {"b": b, "q": q, "u": u, "s": small, "f": np.asfortranarray(b)}
    results = run(calculator, inputs, [f"knn({arrays}, k=4)" for arrays in searches])
    for found, arrays in zip(results, searches.values(), strict=True):
        verify(found, *arrays, 4, "l2")


def test_results_feed_other_expressions(calculator):
    base = vectors(24, 500, 8)
    compute = {"d, i": "knn(b, b, 3)", "far": "sqrt(d[:, 1:]).max()", "other": "i[::2, 1]"}
    found = calculator.run(Case({"b": base}, compute, {"chunk": "8KiB"}, ["far", "other"]))
    distances, indices = direct_search(base, base, 3, "l2")
    np.testing.assert_allclose(found["far"], np.sqrt(distances.max()), 2e-7)
    np.testing.assert_array_equal(found["other"], indices[::2, 1])


@pytest.mark.parametrize("chunk", ["4KiB", "32KiB"], ids=["merged-in-steps", "merged-at-once"])
def test_the_base_is_read_once_in_many_segments(calculator, chunk):
    base, queries = vectors(25, 100_000, 16), vectors(26, 4, 16)
    base[[99_000, 50_000, 3]] = queries[0]
    case = Case({"b": base, "q": queries}, {"d, i": "knn(b, q, 10)"}, {"chunk": chunk}, "di")
    job = calculator.job(case)
    assert calculator.client.call("plan", job=job)["passes"][0]["segments"] > 1
    report = calculator.client.run(job)
    assert report["passes"] == 1
    assert report["stages"]["read"]["bytes"] < 1.01 * base.nbytes
    assert report["stages"]["d2h"]["bytes"] < 0.01 * base.nbytes
    verify([np.load(job["outputs"][name]) for name in "di"], base, queries, 10, "l2")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("knn(b, q, 0)", "from 1 to 1024"),
        ("knn(b, q, 1025)", "from 1 to 1024"),
        ("knn(b[:5], q, 6)", "at most the base's 5 rows"),
        ("knn(b[:0], q, 1)", "at most the base's 0 rows"),
        ("knn(b, q, 2.5)", "integer"),
        ("knn(b, q, 3, metric='l1')", '"l2", "ip" or "cosine"'),
        ("knn(b[0], q, 1)", "one vector in each row"),
        ("knn(b, q[:, :3], 1)", "queries of 4 elements"),
        ("knn(b, 1.0, 1)", "queries of 4 elements"),
        ("knn(b, q * 1j, 1)", "real vectors"),
    ],
)
def test_refusals(calculator, call, cause):
    case = Case({"b": vectors(0, 2000, 4), "q": vectors(0, 2, 4)}, {"d, i": call}, {}, "di")
    with pytest.raises(RpcError, match=cause):
        calculator.client.call("plan", job=calculator.job(case))


@sanitizer.under_each_tool
def test_compute_sanitizer_finds_nothing(setting, tmp_path):
    inputs = {"b": vectors(27, 1100, 12), "w": vectors(28, 300, 208, "uint8")}
    calls = ["knn(b, b[:5], 40, 'cosine')[1]", "knn(w, w[:3], 2)[0]", "knn(b[:70], b[:2], 3)[1]"]
    sanitizer.check_finds_nothing(setting, tmp_path, calls, inputs)
