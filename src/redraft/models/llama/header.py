"""Reads a model's shape from its GGUF file. The package `gguf` would add 75 MB to an install."""

import struct
from pathlib import Path
from typing import Any, BinaryIO

_STRING, _ARRAY = 8, 9
_NUMBERS = dict(zip((*range(8), 10, 11, 12), "BbHhIif?Qqd", strict=True))  # by GGUF's type


def architecture_of(model: Path) -> dict[str, Any]:
    """Such as `block_count` and `attention.head_count`."""
    with model.open("rb") as file:
        *_, count = struct.unpack("<4sIQQ", file.read(24))
        fields = {_value(file, _STRING): _value(file, _number(file, "I")) for _ in range(count)}
    prefix = f"{fields['general.architecture']}."
    return {k.removeprefix(prefix): v for k, v in fields.items() if k.startswith(prefix)}


def _value(file: BinaryIO, kind: int) -> Any:
    if kind == _STRING:
        return file.read(_number(file, "Q")).decode(errors="replace")
    if kind == _ARRAY:
        inner = _number(file, "I")
        return [_value(file, inner) for _ in range(_number(file, "Q"))]
    return _number(file, _NUMBERS[kind])


def _number(file: BinaryIO, code: str) -> Any:
    return struct.unpack(f"<{code}", file.read(struct.calcsize(f"<{code}")))[0]
