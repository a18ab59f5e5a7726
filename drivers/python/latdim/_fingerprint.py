"""A hash of the code that a plugin runs, by which `resume` notices that the plugin has changed.

It covers the loaded code, because a notebook's class has no file, and a file may have changed since
its import. From there it follows the names that the code uses, as far as installed packages.
"""

import functools
import hashlib
import inspect
import pickle
import site
import sys
import sysconfig
import types
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

SCALAR_TYPES = (type(None), bool, int, float, complex, str, bytes, np.generic)
# The interpreter's own entries in a class's namespace. Pickling adds the first.
IGNORED_MEMBERS = frozenset(
    {"__slotnames__", "__dict__", "__weakref__", "__firstlineno__", "_abc_impl"}
)


@functools.cache
def _is_installed(module_name: str) -> bool:
    file = getattr(sys.modules.get(module_name), "__file__", None)
    if file is None:
        return module_name in sys.stdlib_module_names
    directories = [
        sysconfig.get_path("stdlib"),
        site.getusersitepackages(),
        *site.getsitepackages(),
    ]
    return module_name != "__main__" and any(map(Path(file).is_relative_to, directories))


@functools.cache
def _hash_package_files(package_name: str) -> str:
    package = sys.modules[package_name]
    files = [
        file
        for directory in getattr(package, "__path__", [])
        for pattern in ("*.py", "*.so")
        for file in sorted(Path(directory).rglob(pattern))
    ] or [Path(file) for file in [getattr(package, "__file__", None)] if file]
    digest = hashlib.sha256()
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest()


def _list_code_objects(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _list_code_objects(constant)


class Hasher:
    def __init__(self) -> None:
        self.digest = hashlib.sha256()
        # The values are kept, so that no other object reuses an id.
        self._visited: dict[int, tuple[int, object]] = {}

    def _add_text(self, *parts: object) -> None:
        self.digest.update(ascii(parts).encode())

    def _add_library_name(self, module_name: str, name: str) -> bool:
        """Adds nothing, and returns False, unless `module_name` belongs to a library."""
        package_name = module_name.partition(".")[0]
        if package_name != __package__ and not _is_installed(module_name):
            return False
        version = getattr(sys.modules.get(package_name), "__version__", "")
        self._add_text(module_name, name, str(version))
        return True

    def _add_function(self, function: types.FunctionType) -> None:
        codes = list(_list_code_objects(function.__code__))
        names = sorted({name for code in codes for name in code.co_names})
        for code in codes:
            constants = [item for item in code.co_consts if not isinstance(item, types.CodeType)]
            self.add_value([code.co_code, code.co_names, constants])
        cells = [
            cell.cell_contents for cell in function.__closure__ or () if cell != types.CellType()
        ]
        self.add_value([function.__defaults__, function.__kwdefaults__, vars(function), cells])
        # A name may be a global, an attribute of a module, or a module that the function imports.
        namespaces: list[Mapping[str, Any]] = [function.__globals__]
        imported = [sys.modules.get(name) for name in names if name not in function.__globals__]
        modules = [*imported, *cells]
        seen: set[str] = set()
        while namespaces or modules:
            if namespaces:
                namespace = namespaces.pop()
                used = {name: namespace[name] for name in names if name in namespace}
                self.add_value(used)
                modules += used.values()
            elif inspect.ismodule(module := modules.pop()) and module.__name__ not in seen:
                seen.add(module.__name__)
                if module.__name__ != __package__ and not _is_installed(module.__name__):
                    namespaces.append(vars(module))

    def _add_instance(self, value: Any) -> None:
        self.add_value(type(value))
        if hasattr(type(value), "get_params"):
            self.add_value(value.get_params(deep=False))
        elif hasattr(value, "__wrapped__"):
            self.add_value(value.__wrapped__)
        elif isinstance(value, property | functools.cached_property):
            self.add_value(value.fget if isinstance(value, property) else value.func)
        elif isinstance(value, functools.partial):
            self.add_value([value.func, value.args, value.keywords])
        elif isinstance(value, types.MethodType):
            self.add_value([value.__func__, value.__self__])
        elif hasattr(value, "__dict__") and not _is_installed(type(value).__module__):
            self.add_value(vars(value))
        else:
            try:
                self.digest.update(pickle.dumps(value))
            except Exception:
                # Such as a lock or an open file, which holds nothing that a result depends on.
                self._add_text("unpicklable")

    def add_value(self, value: Any) -> None:
        if isinstance(value, SCALAR_TYPES):
            self._add_text(value)
        elif isinstance(value, tuple):
            self._add_text(len(value))
            for item in value:
                self.add_value(item)
        elif isinstance(value, set | frozenset):
            self._add_text(sorted(map(ascii, value)))
        elif id(value) in self._visited:
            self._add_text("visited", self._visited[id(value)][0])
        else:
            self._visited[id(value)] = len(self._visited), value
            self._add_object(value)

    def _add_object(self, value: Any) -> None:
        if isinstance(value, list):
            self.add_value(tuple(value))
        elif isinstance(value, dict | types.MappingProxyType):
            self.add_value(tuple(item for item in value.items() if item[0] not in IGNORED_MEMBERS))
        elif isinstance(value, np.ndarray) and value.dtype.kind != "O":
            self.add_value((value.dtype.str, value.shape))
            self.digest.update(value.tobytes())
        elif isinstance(value, types.ModuleType):
            self._add_library_name(value.__name__, "")
        elif not isinstance(value, type | types.FunctionType):
            self._add_instance(value)
        elif self._add_library_name(value.__module__ or "", value.__qualname__):
            # A library's decorator may wrap the user's function.
            self.add_value(vars(value).get("__wrapped__"))
        elif isinstance(value, type):
            self.add_value([value.__bases__, vars(value)])
        else:
            self._add_function(value)


def compute_fingerprint(source: object) -> str:
    """`source` is a class, a function or an estimator."""
    hasher = Hasher()
    hasher.add_value(source)
    # An installed plugin may change and keep its version, and a package may import modules late.
    package_name = (getattr(source, "__module__", None) or "").partition(".")[0]
    package = sys.modules.get(package_name)
    if package is not None and (_is_installed(package_name) or hasattr(package, "__path__")):
        hasher.add_value(_hash_package_files(package_name))
    return hasher.digest.hexdigest()
