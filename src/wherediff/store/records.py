"""Records as plain data, which is how a file holds them and how the migrations see them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Plain:
    """A record's kind, such as "Comparison", and its members. A member may be, or hold, another `Plain`."""

    kind: str
    members: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.members[name]

    def changed(self, **members: Any) -> Plain:
        """Return the record with some members added or replaced."""
        return Plain(self.kind, self.members | members)


def converted(value: Any, convert: Callable[[Plain], Any]) -> Any:
    """Return a value with `convert(record)` in place of each record in it. A record's members are converted first."""
    match value:
        case Plain():
            return convert(Plain(value.kind, converted(value.members, convert)))
        case dict():
            return {key: converted(item, convert) for key, item in value.items()}
        case list() | tuple():
            return type(value)(converted(item, convert) for item in value)
    return value
