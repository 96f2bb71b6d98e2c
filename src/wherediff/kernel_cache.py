"""The cache of compiled kernels, with a file for each digest of all that goes into the machine code.

Numba's own cache watches only the file that defines a kernel, and so serves stale code once a helper or a constant
from another file has changed. Its index also numbers the files as they come, which lets two machines pick one name.
"""

import dis
import hashlib
import inspect
import pickle
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, serialize, sigutils
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import rtsys

from wherediff.scratch import replacing

_SUFFIX = ".kernel"
_DAY = 24 * 3600
_DAYS_KEPT_UNUSED = 30
#: Numba's settings that change the code, besides the processor.
_SETTINGS = ("OPT", "BOUNDSCHECK", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")


class KernelCache(caching.NullCache):
    """One kernel's cache. A file that cannot be read or written only costs a compilation."""

    def __init__(self, kernel: Any) -> None:
        self.kernel = kernel

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)  # all that finished code needs; the compiler's tables take 0.1 s to load
        if not self._serves(sig):
            return None
        path = self._path(sig, target_context.codegen())
        try:
            payload = pickle.loads(path.read_bytes())
        except OSError, EOFError, pickle.UnpicklingError:
            return None
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > _DAY:
                path.touch()
        return self._serialiser.rebuild(target_context, payload)

    def save_overload(self, sig: Any, cres: Any) -> None:
        if not (self._serves(sig) and self._serialiser.check_cachable(cres)):
            return
        path = self._path(sig, cres.codegen)
        with suppress(OSError):
            for other in path.parent.glob(f"*{_SUFFIX}"):
                if time.time() - other.stat().st_mtime > _DAYS_KEPT_UNUSED * _DAY:
                    other.unlink()
        with suppress(OSError), replacing(path) as scratch:
            scratch.write_bytes(serialize.dumps(self._serialiser.reduce(cres)))

    def _serves(self, signature: Any) -> bool:
        """A function that is passed as an argument is known only by its address, which is no key."""
        return self._serialiser is not None and " at 0x" not in str(signature)

    @cached_property
    def _serialiser(self) -> Any:
        """Numba also finds the folder: under NUMBA_CACHE_DIR, beside the source, or in the user's cache."""
        try:
            return caching.CompileResultCacheImpl(self.kernel.py_func)
        except RuntimeError:  # none of them can be written
            return None

    def _path(self, signature: Any, codegen: Any) -> Path:
        function = self.kernel.py_func
        causes = (
            codegen.magic_tuple(),  # the system, the processor and its features
            [sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__],
            [getattr(numba.config, name) for name in _SETTINGS],
            [_spelt_out(kind) for kind in sigutils.normalize_signature(signature)[0]],
            _Ingredients(function.__module__.partition(".")[0]).of(self.kernel),
        )
        digest = hashlib.sha256(repr(causes).encode()).hexdigest()[:32]
        return Path(self._serialiser.locator.get_cache_path(), f"{function.__name__}.{digest}{_SUFFIX}")


def _spelt_out(kind: Any) -> Any:
    """The name of a named tuple's type omits its fields, whose order the code depends on."""
    if isinstance(kind, numba.types.BaseTuple):
        return getattr(kind, "fields", ()), [_spelt_out(member) for member in getattr(kind, "types", ())]
    return str(kind)


class _Ingredients:
    """Describes a value with all of a package's code and constants that it leads to, the same in every process.

    It reads the loaded bytecode, since the files may have been replaced since they were imported.
    """

    def __init__(self, package: str) -> None:
        self.package = package
        self.seen: set[FunctionType] = set()

    def of(self, value: Any, attributes: frozenset[str] = frozenset()) -> Any:
        """`attributes` are the names that the code at hand might look up in a module."""
        if isinstance(value, Dispatcher):
            return self.of((value.targetoptions, value.locals)), self._function(value.py_func)
        if isinstance(value, ModuleType):
            members = vars(value) if self._ours(value.__name__) else {}
            used = sorted(attributes.intersection(members))
            return value.__name__, [self.of(members[name], attributes - {name}) for name in used]
        if isinstance(value, np.ndarray):
            return value.dtype, value.shape, hashlib.sha256(value.tobytes()).hexdigest()
        if isinstance(value, dict):
            return self.of(sorted(value.items(), key=lambda item: repr(item[0])))
        if isinstance(value, set | frozenset):
            return sorted(map(repr, value))
        if isinstance(value, tuple | list):
            return getattr(value, "_fields", ()), [self.of(item) for item in value]
        if isinstance(value, CodeType):
            return value.co_code, value.co_names, value.co_varnames, self.of(value.co_consts)
        if isinstance(value, partial):
            return self.of((value.func, value.args, value.keywords))
        if callable(value) and hasattr(value, "__name__"):
            return self._named(inspect.unwrap(value))
        return type(value).__name__, str(value)

    def _named(self, value: Any) -> Any:
        """An intrinsic or an overload is also shaped by what its file registers with numba, so that file counts."""
        module = getattr(value, "__module__", None) or ""
        if not self._ours(module):
            return module, value.__name__
        if not isinstance(value, FunctionType):
            return module, value.__name__, getattr(value, "_fields", ())
        return self._function(value), hashlib.sha256(Path(inspect.getfile(value)).read_bytes()).hexdigest()

    def _function(self, function: Any) -> Any:
        name = function.__module__, function.__qualname__
        if function in self.seen:
            return name
        self.seen.add(function)
        steps = [step for code in _nested(function.__code__) for step in dis.get_instructions(code)]
        attributes = frozenset(step.argval for step in steps if step.opname in ("LOAD_ATTR", "LOAD_METHOD"))
        names = dict.fromkeys(step.argval for step in steps if step.opname == "LOAD_GLOBAL")
        read = [function.__globals__.get(each) for each in names]
        read += [variable.cell_contents for variable in function.__closure__ or ()]
        return name, self.of((function.__code__, function.__defaults__)), [self.of(each, attributes) for each in read]

    def _ours(self, module: str) -> bool:
        return module.partition(".")[0] == self.package


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
