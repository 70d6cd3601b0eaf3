"""Reads a job file as the command line does: values are text, but for those of `attrs`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from headrace._errors import Error, Json

if TYPE_CHECKING:
    import yaml

# PyYAML's own types are those of YAML 1.1, in which `on` is true and `1e3` is text.
_TYPES: dict[str, Any] = {
    r"true|True|TRUE|false|False|FALSE": lambda text: text.lower() == "true",
    r"[-+]?[0-9]+": int,
    r"0x[0-9a-fA-F]+|0o[0-7]+": lambda text: int(text, 0),
    r"[-+]?(\.[0-9]+|[0-9]+\.?[0-9]*)([eE][-+]?[0-9]+)?": float,
    r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)": lambda text: float(text.replace(".", "")),
}


def read_job_file(file: Path) -> Any:
    try:
        text = file.read_text(encoding="utf-8-sig")
        return json.loads(text, object_pairs_hook=_mapping) if _is_json(file) else _from_yaml(text)
    except (ValueError, RecursionError) as error:
        raise Error(f"{file}: {error}") from None


def _is_json(file: Path) -> bool:
    return file.suffix.lower() == ".json"


def _mapping(entries: Iterable[tuple[str, Any]]) -> Json:
    mapping = {}
    for key, value in entries:
        if key in mapping:
            raise ValueError(f"the key '{key}' is repeated")
        mapping[key] = value
    return mapping


def _from_yaml(text: str) -> Any:
    try:
        import yaml
    except ImportError:
        raise ImportError("a job in YAML needs PyYAML: install headrace[yaml]") from None
    try:
        # Like the command line, libyaml takes tabs between words. PyYAML's wheels have it.
        return _value(yaml.compose(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)), ())
    except yaml.YAMLError as error:
        hint = "indentation must be spaces, and a value with *, {, > or ': ' may need quotes"
        raise ValueError(f"this is not valid YAML; {hint}\n{error}") from None


def _value(node: yaml.Node | None, keys: tuple[str, ...]) -> Any:
    import yaml

    if isinstance(node, yaml.MappingNode):
        entries = ((_key(key), value) for key, value in node.value)
        return _mapping((key, _value(value, (*keys, key))) for key, value in entries)
    if isinstance(node, yaml.SequenceNode):
        return [_value(item, keys) for item in node.value]
    if not isinstance(node, yaml.ScalarNode):
        return None
    if node.style:  # in quotes, or a block
        return node.value
    if node.value in ("", "~", "null", "Null", "NULL"):
        return None
    if keys[:1] == ("outputs",) and keys[2:3] == ("attrs",):
        for pattern, convert in _TYPES.items():
            if re.fullmatch(pattern, node.value):
                return convert(node.value)
    return {"true": True, "false": False}.get(node.value, node.value)


def _key(node: yaml.Node) -> str:
    if not isinstance(node.value, str):
        raise ValueError(
            f"line {node.start_mark.line + 1}: a key must be text, and may need quotes"
        )
    return node.value
