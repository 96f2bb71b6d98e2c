"""Compiled kernels, each in a file with a checksum, named by a digest of all that goes into the machine code.

Numba's own cache makes and loads the code, but in a temporary folder. In a shared one it would miss an edit to a helper
in another file, run a damaged file, and let two processes give one name to the code for different types.
"""

import hashlib
import inspect
import os
import pickle
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numba
import numpy as np

from wherediff.plumbing.scratch import replacing

_SECONDS_KEPT_UNUSED = 30 * 24 * 3600
_SETTINGS = "CPU_NAME CPU_FEATURES ENABLE_AVX OPT BOUNDSCHECK LOOP_VECTORIZE SLP_VECTORIZE DEBUGINFO_DEFAULT"


def load_or_compile(function: Callable[..., Any], signature: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Return a function's machine code for some types. A cache that cannot be used only costs a compilation."""
    kernel = uncached = numba.njit(**options)(function)
    with suppress(OSError, RuntimeError), TemporaryDirectory() as private:
        # Under NUMBA_CACHE_DIR, beside the source or in the user's cache; a RuntimeError if none can be written.
        shared = Path(str(numba.njit(cache=True)(function).stats.cache_path))
        path = shared / f"{function.__name__}.{_digest(function, signature, options)}.kernel"
        kernel = _caching_under(private, function, options)
        folder = Path(kernel.stats.cache_path)
        for name, content in _unpacked(path).items():
            (folder / name).write_bytes(content)
        kernel.compile(signature)
        if kernel.stats.cache_misses:
            _pack(folder, path)
    if not kernel.signatures:
        kernel = uncached
        kernel.compile(signature)
    kernel.disable_compile()  # other types get their own call, and their own file
    return kernel


def _caching_under(folder: str, function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """Numba reads these settings only as it decorates, so the user's are back at once."""
    settings, ours = vars(numba.config), {"CACHE_DIR": folder, "CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator"}
    users = {name: settings[name] for name in ours}
    settings.update(ours)
    try:
        return numba.njit(cache=True, **options)(function)
    finally:
        settings.update(users)


def _unpacked(path: Path) -> dict[str, bytes]:
    """Return numba's files by name, or none if they are missing or damaged."""
    checksum = packed = b""
    with suppress(OSError):
        checksum, _, packed = path.read_bytes().partition(b"\n")
        os.utime(path)
    return pickle.loads(packed) if checksum == hashlib.sha256(packed).hexdigest().encode() else {}


def _pack(folder: Path, path: Path) -> None:
    packed = pickle.dumps({file.name: file.read_bytes() for file in folder.iterdir()})
    with replacing(path) as scratch:
        scratch.write_bytes(hashlib.sha256(packed).hexdigest().encode() + b"\n" + packed)
    for other in path.parent.glob("*.kernel"):
        if time.time() - other.stat().st_mtime > _SECONDS_KEPT_UNUSED:
            other.unlink()


def _digest(function: Callable[..., Any], *settings: Any) -> str:
    """Follow the loaded bytecode to every helper and constant, since the files may have changed since their import."""
    package, seen = function.__module__.partition(".")[0], set()

    def describe(value: Any, scope: Any = (), names: frozenset[str] = frozenset()) -> Any:
        match value := inspect.unwrap(value):
            case FunctionType() if value.__module__.partition(".")[0] == package and value not in seen:
                seen.add(value)
                source = Path(inspect.getfile(value)).read_bytes()  # for what it registers with numba
                held = [cell.cell_contents for cell in value.__closure__ or ()]
                return source, describe([value.__code__, value.__defaults__, vars(value), held], value.__globals__)
            case CodeType():
                read = [
                    describe(scope[name], (), frozenset(value.co_names)) for name in value.co_names if name in scope
                ]
                return value.co_code, value.co_names, value.co_varnames, describe(value.co_consts, scope), read
            case ModuleType() if value.__name__.partition(".")[0] == package:
                return [describe(vars(value)[name], (), names - {name}) for name in sorted(names & set(vars(value)))]
            case partial():
                return describe([value.func, value.args, value.keywords])
            case dict():
                return describe(list(value.items()))
            case tuple() | list():
                return getattr(value, "_fields", ()), [describe(item, scope) for item in value]
            case numba.types.BaseTuple():  # whose name omits the order of its fields
                return getattr(value, "fields", ()), describe(getattr(value, "types", ()))
            case set() | frozenset():
                return sorted(map(repr, value))
            case np.ndarray():
                return value.dtype, value.shape, value.tobytes()
        return getattr(value, "__name__", None) or repr(value), getattr(value, "_fields", ())

    processor = llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__
    causes = processor, versions, [getattr(numba.config, name) for name in _SETTINGS.split()], function, settings
    return hashlib.sha256(repr(describe(causes)).encode()).hexdigest()[:32]
