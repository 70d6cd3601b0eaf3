from typing import Any

from headrace._errors import Json


def values_of(report: Json) -> Json:
    """A report's values as Python's numbers, in nested lists."""
    return {
        name: _decoded(value, report["outputs"][name]["dtype"].startswith("complex"))
        for name, value in report["values"].items()
    }


def _decoded(value: Any, is_complex: bool) -> Any:
    if isinstance(value, str):
        return float(value)  # NaN, or an infinity
    if not isinstance(value, list):
        return value
    if is_complex and value and not isinstance(value[0], list):
        return complex(float(value[0]), float(value[1]))
    return [_decoded(item, is_complex) for item in value]
