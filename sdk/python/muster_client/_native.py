"""The native library's functions, as muster.h declares them."""

import ctypes
from ctypes import POINTER, c_char_p, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any, Self


class Handle(ctypes.Structure):
    _fields_ = [("opaque", c_void_p * 2)]


class Span(ctypes.Structure):
    _fields_ = [("data", POINTER(ctypes.c_char)), ("size", ctypes.c_size_t)]

    @classmethod
    def of(cls, data: bytes) -> Self:
        return cls(ctypes.create_string_buffer(data), len(data))

    def to_bytes(self) -> bytes:
        return ctypes.string_at(self.data, self.size)


class Fault(ctypes.Structure):
    _fields_ = [
        ("reason", ctypes.c_int32),
        ("message", c_char_p),
        ("retry_after_ms", POINTER(c_uint64)),
    ]


# A wheel holds the library of its own platform.
library = ctypes.CDLL(str(next(Path(__file__).parent.glob("*muster_sdk.*"))))
PARAMETERS: dict[str, list[Any]] = {
    "muster_open_encoded": [Span],
    "muster_start_encoded": [c_char_p, Span, POINTER(c_uint64)],
    "muster_local_encoded": [c_char_p, Span, POINTER(Span)],
    "muster_poll_encoded": [c_uint64, c_uint32, POINTER(Span)],
    "muster_close": [],
}
for name, parameters in PARAMETERS.items():
    getattr(library, name).argtypes = [POINTER(Handle), *parameters]
    getattr(library, name).restype = POINTER(Fault)
