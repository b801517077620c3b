"""Protocol Buffers' encoding, for the generated dataclasses."""

import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import Any, Self, TypeVar

#: A scalar's name in a .proto file, a class, or the kinds of a map's keys and values.
Kind = str | type | tuple[str, str | type]
#: A field's number, its name, "one" or "list" or "map", and its kind.
Field = tuple[int, str, str, Kind]
T = TypeVar("T")

VARINT, EIGHT_BYTES, DELIMITED, FOUR_BYTES = 0, 1, 2, 5
FORMATS: dict[Kind, str] = {"double": "<d", "float": "<f", "fixed64": "<Q", "sfixed64": "<q"}
RANGES: dict[Kind, range] = {
    "bool": range(2),
    "int32": range(-(2**31), 2**31),
    "uint32": range(2**32),
    "int64": range(-(2**63), 2**63),
    "uint64": range(2**64),
}


class OpenEnum(IntEnum):
    """A value that a later server has added reads as `UNSPECIFIED`."""

    @classmethod
    def _missing_(cls, value: object) -> Self:
        return cls(0)


def describe(message: Any, fields: list[Field]) -> None:  # noqa: ANN401
    message.FIELDS = {field[0]: field for field in fields}


def encode(message: Any) -> bytes:  # noqa: ANN401
    parts: list[bytes] = []
    for number, name, shape, kind in message.FIELDS.values():
        value = getattr(message, name)
        try:
            if shape == "list" and isinstance(value, str):
                raise TypeError("expected a list")
            values = value.items() if shape == "map" else value if shape == "list" else [value]
            parts += (_encode_field(number, kind, item) for item in values if item is not None)
        except (TypeError, ValueError, AttributeError, OverflowError, struct.error) as error:
            raise ValueError(f"{name}: {error}") from None
    return b"".join(parts)


def _varint(number: int) -> bytes:
    number, encoded = number % 2**64, bytearray()
    while number >= 128:
        encoded.append(number & 127 | 128)
        number >>= 7
    return bytes(encoded) + bytes([number])


def _is_varint(kind: Kind) -> bool:
    return kind in RANGES or isinstance(kind, type) and issubclass(kind, OpenEnum)


def _encode_field(number: int, kind: Kind, value: Any) -> bytes:  # noqa: ANN401
    if _is_varint(kind):
        if not isinstance(value, int) or int(value) not in RANGES.get(kind, RANGES["int32"]):
            raise ValueError(f"{value!r} is no {kind}")
        return _varint(number << 3 | VARINT) + _varint(value)
    if kind in FORMATS:
        packed = struct.pack(FORMATS[kind], value)
        return _varint(number << 3 | (FOUR_BYTES if len(packed) == 4 else EIGHT_BYTES)) + packed
    if isinstance(kind, tuple):
        body = _encode_field(1, kind[0], value[0]) + _encode_field(2, kind[1], value[1])
    elif isinstance(kind, type):
        if not isinstance(value, kind):
            raise TypeError(f"expected a {kind.__name__}")
        body = encode(value)
    else:
        body = str.encode(value) if kind == "string" else bytes(memoryview(value))
    return _varint(number << 3 | DELIMITED) + _varint(len(body)) + body


def decode(of: type[T], data: bytes) -> T:
    message: Any = of()
    for number, raw in _fields(data):
        _, name, shape, kind = message.FIELDS.get(number, (0, "", "unknown", ""))
        if isinstance(kind, tuple):
            entry = dict(_fields(raw))
            key, value = (
                _value(kind[n], entry.get(n + 1, 0 if _is_varint(kind[n]) else b"")) for n in (0, 1)
            )
            getattr(message, name)[key] = value
        elif shape == "list":
            is_packed = _is_varint(kind) and isinstance(raw, bytes)
            getattr(message, name).extend(
                _value(kind, item) for item in (_varints(raw) if is_packed else [raw])
            )
        elif shape == "one":
            setattr(message, name, _value(kind, raw))
    result: T = message
    return result


def _read_varint(data: bytes, place: int) -> tuple[int, int]:
    number = shift = 0
    while True:
        number |= (data[place] & 127) << shift
        place, shift = place + 1, shift + 7
        if data[place - 1] < 128:
            return number, place


def _varints(data: bytes) -> Iterator[int]:
    place = 0
    while place < len(data):
        number, place = _read_varint(data, place)
        yield number


def _fields(data: bytes) -> Iterator[tuple[int, Any]]:
    """Gives each field's number, and its value as a number or as bytes."""
    place = 0
    while place < len(data):
        tag, place = _read_varint(data, place)
        number = {FOUR_BYTES: 4, EIGHT_BYTES: 8}.get(tag & 7)
        if number is None:
            number, place = _read_varint(data, place)
        if tag & 7 == VARINT:
            yield tag >> 3, number
        else:
            yield tag >> 3, data[place : place + number]
            place += number


def _value(kind: str | type, raw: Any) -> object:  # noqa: ANN401
    if isinstance(kind, type):
        return kind(raw) if issubclass(kind, OpenEnum) else decode(kind, raw)
    if kind in FORMATS:
        return struct.unpack(FORMATS[kind], raw)[0] if raw else 0
    if kind == "string":
        return raw.decode()
    if kind == "bool":
        return bool(raw)
    return raw - 2**64 if kind.startswith("int") and raw >= 2**63 else raw
