"""Threads, compilation and progress.

Work is cut into pieces whose bounds do not depend on the thread count, and BLAS runs on one thread
inside each. That is why `threads` never changes a result.
"""

import atexit
import gc
import logging
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import lru_cache, partial, wraps
from threading import Lock, Semaphore, Thread
from typing import Any, NamedTuple, cast

import numpy as np
from threadpoolctl import ThreadpoolController

from wherediff.plumbing.checks import as_count

#: Long jobs announce each stage here at INFO level; the command shows them as progress.
progress = logging.getLogger("wherediff.progress")


class _Threads(NamedTuple):
    allowed: int
    spare: Semaphore  # those that are not at work


_threads: ContextVar[_Threads | None] = ContextVar("threads", default=None)
_compiling = Lock()
_OPTIONS: dict[str, Any] = {"error_model": "numpy"}


def compiled(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a loop with numba on first use, free of the GIL, and cache it where that is possible.

    Numba also compiles each NumPy function that a kernel calls, which makes the first run wait: 0.1 s for `zeros`,
    1 s for a sort, more for assigning an array to a slice. So kernels are plain loops, on arrays that they are given.
    Python calls a kernel with positional arguments, and a kernel calls only subroutines.
    """
    if function is None:
        return partial(compiled, **options)
    from numba import typeof

    from wherediff.plumbing.kernel_cache import load_or_compile

    loaded: dict[Any, Any] = {}  # by the arguments' kinds, and by their numba types

    @wraps(function)
    def kernel(*arguments: Any) -> Any:
        if (kinds := _kind(arguments)) not in loaded:
            with _compiling, without_collections():
                if (signature := tuple(map(typeof, arguments))) not in loaded:
                    loaded[signature] = load_or_compile(function, signature, {"nogil": True, **_OPTIONS, **options})
                loaded[kinds] = loaded[signature]
        return loaded[kinds](*arguments)

    return kernel


def _kind(value: Any) -> Any:
    """Tell apart all that numba's types do, many times faster than `typeof`."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num
    return (type(value), *map(_kind, value)) if isinstance(value, tuple) else type(value)


@contextmanager
def without_collections() -> Iterator[None]:
    """Compiling and importing make so many objects that searching them for garbage takes much of their time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def subroutine(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Let kernels call a function. It compiles faster than a kernel, since Python needs no way into it."""
    if function is None:
        return partial(subroutine, **options)
    from numba.extending import register_jitable

    vars(function).update(options)  # where the cache's digest finds them
    return register_jitable(**_OPTIONS, **options)(function)


def allowed_cores() -> int:
    """Return the cores that this process may use. Schedulers state theirs in OMP_NUM_THREADS."""
    cores = os.process_cpu_count() or 1
    stated = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(stated))) if stated.isdigit() else cores


@lru_cache(maxsize=1)
def _native_pools(modules_loaded: int) -> ThreadpoolController:
    """Finding the pools takes milliseconds, and only an import can add one."""
    return ThreadpoolController()


@contextmanager
def use_threads(threads: int | None = None) -> Iterator[int]:
    """Set the threads that `in_parallel` uses; None keeps the enclosing choice. Public functions enter this."""
    chosen = _threads.get()
    if threads is not None or chosen is None:
        count = allowed_cores() if threads is None else as_count(threads, "threads")
        chosen = _Threads(count, Semaphore(count - 1))
    token = _threads.set(chosen)
    try:
        with _native_pools(len(sys.modules)).limit(limits=1):
            yield chosen.allowed
    finally:
        _threads.reset(token)


def in_parallel[Item, Output](work: Callable[[Item], Output], items: Iterable[Item]) -> list[Output]:
    """Return `work(item)` for each item, in order, or raise the error of the first that fails.

    The caller works through the items, and is joined by any thread that is spare or becomes so. So calls may nest:
    when one item outlasts the others, its own calls get the idle threads.
    """
    with use_threads():
        return _Queue(work, items, cast(_Threads, _threads.get()).spare).finish()


class _Queue:
    """The items of one call of `in_parallel`.

    A thread that runs out of items becomes spare, but for the last, whose place the caller takes. So the caller never
    waits for a place, which could be for ever if it holds a lock that the other threads want.
    """

    def __init__(self, work: Callable[[Any], Any], items: Iterable[Any], spare: Semaphore) -> None:
        self._work, self._waiting, self._spare = work, deque(enumerate(items)), spare
        self._outputs: list[Any] = [None] * len(self._waiting)
        self._errors: dict[int, BaseException] = {}
        self._helpers: list[Thread] = []
        self._others = Semaphore(0)  # the threads at work here, less one

    def finish(self) -> list[Any]:
        self._serve()
        for helper in self._helpers:
            helper.join()
        if self._errors:
            raise self._errors[min(self._errors)]
        return self._outputs

    def _serve(self) -> None:
        while not self._errors:
            try:
                place, item = self._waiting.popleft()
            except IndexError:
                break
            try:
                if self._waiting and self._spare.acquire(blocking=False):
                    helper = Thread(target=copy_context().run, args=(self._help,))
                    self._others.release()
                    helper.start()
                    self._helpers.append(helper)
                self._outputs[place] = self._work(item)
            except BaseException as error:
                self._errors[place] = error
        if self._others.acquire(blocking=False):
            self._spare.release()

    def _help(self) -> None:
        with use_threads():  # OpenMP keeps its limit by thread
            self._serve()


def together(*steps: Callable[[], Any]) -> list[Any]:
    """Return the values of some steps that do not depend on one another."""
    return in_parallel(lambda step: step(), steps)


def pieces(stop: int, size: int, start: int = 0) -> list[slice]:
    """Cut a range into consecutive slices of at most `size`."""
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]


def batches(count: int, width: int) -> list[slice]:
    """Cut `count` rows of `width` values each into pieces of about a million values, which bounds the memory."""
    return pieces(count, max(1, (1 << 20) // width))


def collect_rarely() -> None:
    """For a short process of our own, which would spend much of its time searching its libraries for garbage."""
    gc.freeze()
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # skip the collection at exit too
