"""The structs of plugin_abi.h, through which the host calls plugins that are written in Python."""

import ctypes
import inspect
import json
import os
import traceback
from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_double, c_int, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

from ._errors import InputError, InvalidParameter
from ._types import Json

ABI_MAJOR = 1
OK, FAILED, BAD_INPUT, CANCELLED, INVALID_PARAMETER = range(5)
PACKAGE_DIRECTORY = Path(__file__).parent


class Array(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("name", c_char_p),
        ("about", c_char_p),
        ("rank", c_size_t),
        ("shape", POINTER(c_size_t)),
        ("values", POINTER(c_double)),
    )


class Host(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("context", c_void_p),
        ("parallel_for", c_void_p),
        ("cancelled", CFUNCTYPE(c_int, c_void_p)),
    )

    def is_cancelled(self) -> bool:
        return bool(self.cancelled(self.context))


class View(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("about", c_char_p),
        ("values", POINTER(c_double)),
        ("row_stride", c_size_t),
        ("channel_count", c_size_t),
        ("channels", POINTER(c_size_t)),
        ("segment_count", c_size_t),
        ("segments", POINTER(c_size_t * 2)),
        ("side_count", c_size_t),
        ("side", POINTER(POINTER(Array))),
    )


class Entry(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("abi_major", c_uint32),
        ("description", c_char_p),
        ("model", c_void_p),
        ("criterion", c_void_p),
        ("extension", CFUNCTYPE(c_void_p, c_char_p)),
    )


def _encode_array(value: object) -> object:
    if not hasattr(value, "__array__"):
        raise TypeError(f"{type(value).__name__} is not an array, a number, a list or a dict")
    return np.asarray(value).tolist()


def encode_json(value: object) -> bytes:
    return json.dumps(value, default=_encode_array, allow_nan=False).encode()


class Reply(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("context", c_void_p),
        ("text", CFUNCTYPE(None, c_void_p, c_char_p, c_size_t)),
        ("array", CFUNCTYPE(None, c_void_p, POINTER(Array))),
    )

    def send_text(self, text: bytes) -> None:
        self.text(self.context, text, len(text))

    def send_json(self, document: object) -> None:
        self.send_text(encode_json(document))

    def send_array(self, name: str, values: Any, about: Json) -> None:
        values = np.asarray(values, dtype=np.float64, order="C")
        array = Array(
            ctypes.sizeof(Array),
            name.encode(),
            encode_json(about),
            values.ndim,
            (c_size_t * values.ndim)(*values.shape),
            values.ctypes.data_as(POINTER(c_double)),
        )
        self.array(self.context, array)


def format_failure(error: BaseException) -> str:
    """One line with the exception and its location, a blank line, and the traceback."""
    details = traceback.TracebackException.from_exception(error)
    frames = [frame for frame in details.stack if Path(frame.filename).parent != PACKAGE_DIRECTORY]
    summary = " ".join(f"{type(error).__name__}: {error}".split())
    if not frames:
        return summary
    details.stack[:] = frames
    last = frames[-1]
    location = f"in {last.name}, {os.path.basename(last.filename)} line {last.lineno}"
    return f"{summary} ({location})\n\n{''.join(details.format()).rstrip()}"


def _call_guarded(function: Callable[..., None], arguments: list[Any], reply: Reply) -> int:
    """Returns the status of the call. No exception may cross the ABI."""
    try:
        function(*arguments, reply)
    except InvalidParameter as error:
        reply.send_json({"parameter": error.parameter, "message": str(error)})
        return INVALID_PARAMETER
    except InputError as error:
        reply.send_text(str(error).encode(errors="replace"))
        return BAD_INPUT
    except KeyboardInterrupt:
        return CANCELLED
    except BaseException as error:
        reply.send_text(format_failure(error).encode(errors="replace"))
        return FAILED
    return OK


def create_callback(function: Callable[..., None], *argument_types: Any) -> Any:
    """A C function that returns a status, and takes a reply after `argument_types`."""
    prototype = CFUNCTYPE(ctypes.c_int32, *argument_types, POINTER(Reply))
    return prototype(lambda *all: _call_guarded(function, list(all[:-1]), all[-1].contents))


def get_help(source: object) -> str:
    """The first line of the docstring of `source`."""
    return inspect.cleandoc(source.__doc__ or "").partition("\n")[0]


class ExportedPlugin:
    """Owns a `latdim_plugin` at `address`, or else has the `error` that prevented one."""

    def __init__(self, file: str, error: str = "") -> None:
        self.file, self.error = (text.encode(errors="replace").decode() for text in (file, error))
        self.address = 0
        self._tables: list[tuple[Any, ...]] = []
        self._extensions: dict[bytes, int] = {}

    def create_table(self, *callbacks: Any) -> int:
        """Returns the address of a struct that holds its size and then `callbacks`."""
        pointers = [ctypes.cast(callback, c_void_p).value for callback in callbacks]
        size = (1 + len(pointers)) * ctypes.sizeof(c_void_p)
        table = (c_void_p * (1 + len(pointers)))(size, *pointers)
        self._tables.append((table, callbacks))
        return ctypes.addressof(table)

    def add_extension(self, identifier: str, *callbacks: Any) -> None:
        self._extensions[identifier.encode()] = self.create_table(*callbacks)

    def create_entry(self, description: Json, **table: int) -> None:
        """`table` is the address of either the `model` or the `criterion`."""
        self._entry = Entry(
            ctypes.sizeof(Entry),
            ABI_MAJOR,
            encode_json(description),
            extension=CFUNCTYPE(c_void_p, c_char_p)(self._extensions.get),
            **table,
        )
        self.address = ctypes.addressof(self._entry)
