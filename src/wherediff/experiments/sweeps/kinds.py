"""What a sweep's parameters take, read from the annotations of the functions that get them."""

import inspect
from collections.abc import Callable, Iterable
from types import NoneType
from typing import Any, Literal, TypeAliasType, Union, get_args, get_origin

#: Each parameter's annotation, by its name.
type Kinds = dict[str, Any]

_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text", NoneType: "null"}


def options_of(function: Callable[..., Any], *, but: tuple[str, ...] = ()) -> Kinds:
    """Return the keyword-only options of a function that a sweep may set."""
    options = [p for p in inspect.signature(function).parameters.values() if p.kind is p.KEYWORD_ONLY]
    return {p.name: p.annotation for p in options if p.name not in ("rng", "threads", *but)}


def fits(value: Any, kind: Any) -> bool:
    """Tell whether a value from YAML can be of a kind. Any value fits a kind that is not understood."""
    return any(_fits_one(value, member) for member in _members(kind))


def in_words(kind: Any) -> str:
    """Return what a kind takes, for a message."""

    def words(member: Any) -> str:
        if get_origin(member) is Literal:
            return " or ".join(map(repr, get_args(member)))
        return _WORDS.get(member) or f"a list, each item {in_words(_item(member))}"

    return " or ".join(dict.fromkeys(words(member) for member in _members(kind) if member is not Any)) or "a value"


def _members(kind: Any) -> tuple[Any, ...]:
    if isinstance(kind, TypeAliasType):
        return _members(kind.__value__)
    if isinstance(alias := get_origin(kind), TypeAliasType):  # a generic one, with its arguments
        return _members(alias.__value__[get_args(kind)])
    if get_origin(kind) is Union:
        return tuple(each for member in get_args(kind) for each in _members(member))
    return (kind,)


def _item(kind: Any) -> Any:
    """Return the kind of a list's items, or None if this is no list."""
    origin = get_origin(kind)
    return get_args(kind)[0] if isinstance(origin, type) and issubclass(origin, Iterable) else None


def _fits_one(value: Any, kind: Any) -> bool:
    if get_origin(kind) is Literal:
        return value in get_args(kind)
    if item := _item(kind):
        return isinstance(value, list) and all(fits(each, item) for each in value)
    return kind not in _WORDS or type(value) is kind or (kind is float and type(value) is int)
