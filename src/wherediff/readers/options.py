"""The options for reading a file, as one value that every reader takes."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from wherediff.readers.columns import find_column, find_name
from wherediff.readers.table import tidy_name, tidy_names

#: The options that say how a file is read, whichever of its columns are used.
READING = ("encoding", "decimal", "header", "text", "missing", "cofactor", "compensate")
#: Why a column is in `Table.left_out`, if `skip` names it, and if `use` does not.
EXCLUDED, NOT_CHOSEN = "excluded", "not among the chosen columns"


@dataclass(frozen=True)
class Options:
    """The options of `read_table`, which describes them."""

    encoding: str = "utf-8"
    decimal: str | None = None
    header: bool | None = None
    text: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    cofactor: float | None = None
    compensate: bool = True
    use: tuple[str, ...] | None = None
    skip: tuple[str, ...] = ()
    spare: Callable[[str], bool] | None = None

    def select(self, source: object, header: Iterable[str]) -> tuple[list[str], dict[str, str]]:
        """Return a distinct name for each of a file's columns, and the reason for each that will not be used."""
        names = [tidy_name(name, index) for index, name in enumerate(header)]
        if self.use and not self.named(names):
            find_column(dict.fromkeys(names), self.use[0], source)
        unused, spared = self.unwanted(names), self._spared(names)
        seen = Counter[str]()
        for index, name in enumerate(names):
            seen[name] += 1
            if name in unused and seen[name] > 1:
                names[index] = f"{name} ({seen[name]})"
                unused[names[index]] = unused[name]
        reasons = {name: unused[name] for name in names if name in unused and name not in spared}
        return tidy_names(source, names), reasons

    def unwanted(self, names: Collection[str]) -> dict[str, str]:
        """Return the reason for each column that `skip` names, or that `use` does not."""
        chosen = set(names) if self.use is None else self.named(names)
        others = {name: NOT_CHOSEN for name in names if name not in chosen}
        return others | dict.fromkeys(_found(names, self.skip), EXCLUDED)

    def verbatim(self, names: Collection[str]) -> frozenset[str]:
        """Return the columns to keep as text."""
        return _found(names, self.text) | self._spared(names)

    def _spared(self, names: Collection[str]) -> set[str]:
        return set(filter(self.spare, self.unwanted(names))) if self.spare else set()

    def named(self, names: Iterable[str]) -> frozenset[str]:
        """Return the columns that were asked for by name."""
        names = list(names)
        parents = (typed.rpartition(".")[0] for typed in self.use or () if "." in typed and not find_name(names, typed))
        return _found(names, [*(self.use or ()), *parents])  # a map's keys show only once its rows are read


def _found(names: Iterable[str], typed: Iterable[str]) -> frozenset[str]:
    """Return the columns that typed names mean. One that this file lacks is passed over, as another may have it."""
    known = dict.fromkeys(names)
    return frozenset(filter(None, (name if name in known else find_name(known, name) for name in typed)))


def as_words(words: str | Iterable[str]) -> tuple[str, ...]:
    """Take one word for a list of one."""
    return (words,) if isinstance(words, str) else tuple(str(word) for word in words)
