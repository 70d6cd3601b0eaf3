"""What the tests of several formats share."""

from harness import RpcError

DTYPES = [
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "float32", "float64", "complex64", "complex128"),
]


def failure(client, job, **options):
    """The message of a job that is refused or fails."""
    try:
        report = client.run({**job, "options": options})
    except RpcError as refusal:
        return refusal.message
    assert report["state"] == "failed"
    return report["error"]["message"]
