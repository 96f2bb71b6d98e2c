"""What a column of text cells holds: numbers, durations, dates, vectors or words."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from datetime import datetime
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from wherediff.plumbing.checks import InputError
from wherediff.readers import durations
from wherediff.readers.vectors import UNEVEN, Unusable

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

#: Words that mark a gap in a column of numbers, but are ordinary categories in a column of text.
ALSO_CATEGORIES = frozenset({"none", "nil", "-", "--", "\N{EN DASH}", "\N{EM DASH}"})
#: How people write a gap in a number column, in lower case.
MISSING = ALSO_CATEGORIES | {
    *("", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "null", "\\n", "missing", "?", "."),
    *("#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!", "#spill!", "#calc!"),
}
#: Words that may stand in for a number, but could also mean something, such as a limit. Only the user can tell.
_GAP_MARK = (
    r"(?i)^(?:\W+|[<>≤≥~#].*|n\W?[a-z]\W?|dk|dn[fs]|x{2,}|b?[ul]?lo[dq]|b[dq]l|tb[acd]|trace|pending|blank|empty|void"
    r"|(?:no|not|below|above)\W.*|(?:unk|undef|undet|unavail|miss|err|fail|invalid|refus|declin|redact|suppress).*)$"
)
#: A code with a letter, such as C536379, 85123A, 12b or PC 17599. Not a number with a unit or a remark.
_CODE = (
    r"^(?:[A-Za-z][\w/-]*\d[\w./-]*|[A-Z][A-Z./]* ?\d[A-Z\d ./-]*|\d+(?:[-/_]?[A-Z][A-Z\d]*|[a-f][a-f\d]*|[-/]\d+))$"
)
#: The same among numerals with a point, as V58.6 is among diagnoses.
_DOTTED_CODE = r"^[A-Z]+\d[\d.]*$"
#: So few whole numbers lose nothing by being categories.
_FEW_CODES = 30

_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}'\N{RIGHT SINGLE QUOTATION MARK}"
_SIGN = "[-+\N{MINUS SIGN}]?"
_UNIT = "[%$€£¥]"
#: A whole number written as a float, such as 3.0. Not 3.000, which could mean three thousand.
_FLOAT_CODE = r"^(0|-?[1-9][0-9]*)[.,](?:00?|0000+)$"
_OTHER_MARK = {".": ",", ",": "."}
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_CALENDARS = (
    *(mark.join(("%Y", "%m", "%d")) for mark in "/."),
    *(mark.join((*order, "%Y")) for mark in "/-" for order in (("%d", "%m"), ("%m", "%d"))),
    *(
        "%d/%m/%y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%d.%m.%y",
        "%d %b %Y",
        "%d %B %Y",
        "%d-%b-%Y",
        "%d-%b-%y",
        "%b %d, %Y",
        "%B %d, %Y",
    ),
)


#: Why a column of dates may be left out of a table.
AMBIGUOUS_DATES = "whose day and month could be either way round"


class AmbiguousDates(Exception):
    """Day and month could be either way round. The message is the reason to leave the column out."""


def plain_number(decimal: str) -> str:
    """Return the pattern of a number as a program writes it."""
    return rf"(?:[0-9]+[{decimal}]?[0-9]*|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"


def _number(decimal: str, *, among_numbers: bool = False) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{_OTHER_MARK[decimal]}{_SPACES}][0-9]{{3}})+(?:[{decimal}][0-9]*)?"
    digits = f"(?:{plain_number(decimal)}|{grouped}|(?i:inf|infinity))"
    owed = rf"(?:\({_UNIT} *|{_UNIT} *\(){digits}\)"  # as accountants write a negative sum
    if among_numbers:  # alone, these could be pairs or labels
        owed += rf"|\({digits}\)|(?:[0-9]+[{decimal}][0-9]+|{grouped})-"
    return rf"^(?:(?:{_SIGN}(?:{_UNIT} *)?|{_UNIT} *-){digits}(?:[{_SPACES}]?{_UNIT})?|{owed})$"


_EITHER = re.compile(f"{_number('.')}|{_number(',')}")


def looks_numeric(cell: str) -> bool:
    """Say whether a cell is a number under either decimal mark."""
    return _EITHER.match(cell) is not None


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    """Say which cells match a regular expression."""
    import pyarrow.compute as pc

    return pc.match_substring_regex(cells, pattern).to_numpy(zero_copy_only=False)


class Cells:
    """A column of text, held as its distinct values so that each is examined once."""

    def __init__(self, name: str, strings: pa.ChunkedArray, missing: Collection[str]) -> None:
        import pyarrow as pa
        import pyarrow.compute as pc

        encoded = pc.dictionary_encode(strings.cast(pa.large_string()).fill_null("")).combine_chunks()
        values = pc.utf8_trim(pc.utf8_trim_whitespace(encoded.dictionary), "\0")
        if not pc.all(pc.string_is_ascii(values), min_count=0).as_py():
            values = pa.array([unicodedata.normalize("NFC", value) for value in values.to_pylist()], values.type)
        self.name, self.values, self.codes = name, values, encoded.indices.to_numpy()
        self.blank = self._among({"", *missing}, values)
        self.gap = self.blank | self._among(MISSING, pc.utf8_lower(values))
        self.fits = {decimal: matches(values, _number(decimal)) & ~self.gap for decimal in ".,"}
        for decimal, fits in self.fits.items():
            if fits.any() and not (fits | self.gap).all():
                fits |= matches(values, _number(decimal, among_numbers=True))

    @staticmethod
    def _among(words: Collection[str], values: pa.Array) -> np.ndarray:
        import pyarrow as pa
        import pyarrow.compute as pc

        return pc.is_in(values, pa.array(list(words), values.type)).to_numpy(zero_copy_only=False)

    def first(self, chosen: np.ndarray) -> tuple[int, str]:
        """Return the row and the text of the first cell whose distinct value is chosen."""
        row = int(chosen[self.codes].argmax())
        return row, self.values[self.codes[row]].as_py()

    def gap_words(self) -> set[str]:
        """Return the words that stand for gaps, if this is a number column."""
        return set(self.values.filter(self.gap & ~self.blank).to_pylist())

    def is_numeric(self) -> bool:
        """Say whether the column is meant as numbers, even if some cells are not."""
        return self.is_mostly_numbers() and not self.holds_codes() and not self.mixes_truths()

    def is_mostly_numbers(self) -> bool:
        number = self.fits["."] | self.fits[","]
        word = ~number & ~self.gap
        if not number.any():
            return not word.any() and not {gap.lower() for gap in self.gap_words()} & ALSO_CATEGORIES
        if matches(self.values.slice(0, 100), "^[0-9]{16,}$").all():  # an id, which floats would round
            return False
        return bool(number.sum() > word.sum() or number[self.codes].sum() >= word[self.codes].sum())

    def has_fractions(self) -> bool:
        return bool(((self.fits["."] | self.fits[","]) & ~matches(self.values, r"^-?\d+(?:\.0)?$")).any())

    def gap_marks(self) -> np.ndarray:
        """Say which of the distinct values look like marks for a number that is not known."""
        return matches(self.values, _GAP_MARK)

    def holds_codes(self) -> bool:
        """Say whether numerals stand among words that are values too, as in invoices 536378 and C536379."""
        number = self.fits["."] | self.fits[","]
        word = ~number & ~self.gap
        if not word.any() or not number.any():
            return False
        if self.has_fractions():
            return bool(matches(self.values, _DOTTED_CODE)[word].all())
        if (matches(self.values, _CODE) & word).any():
            return True
        remarks = self.gap_marks() | matches(self.values, r"\d.* | .*\d")
        repeated = len(self.codes) >= 2 * len(self.values) or matches(self.values, "^[A-Z]+$")[word].all()
        return bool(number.sum() <= _FEW_CODES and repeated and not remarks[word].any())

    def mixes_truths(self) -> bool:
        """Say whether true and false are also written as 1 and 0, as when two programs' rows were joined."""
        if not matches(self.values, "(?i)^(?:true|false|[01](?:\\.0)?)$")[~self.gap].all():
            return False
        return bool(self.fits["."].any() and not self.fits["."][~self.gap].all())

    def durations(self, where: Callable[[int], str] | None = None) -> np.ndarray | None:
        """Return durations or times of day as seconds, or None if the column holds other things.

        Given `where` its rows are, a mark such as DNF among them is refused. Otherwise it is a gap.
        """
        filled = self.values.filter(~self.gap)
        if not matches(filled[:100], r"\d(?::\d| day|[DHMS])").any():
            return None
        if 2 * np.isnan(durations.parse(filled[:100]).seconds).sum() > len(filled[:100]):
            return None
        seconds, short = durations.parse(self.values)
        stray = np.isnan(seconds) & ~self.gap
        if stray.any():
            marks = self.gap_marks()[stray].all()
            levels = len(self.values) <= min(_FEW_CODES, len(self.codes) / 2) or not matches(filled, ":").any()
            if 2 * stray[self.codes].sum() >= (~self.gap)[self.codes].sum() or (not marks and (levels or not where)):
                return None
        if stray.any() and where:
            row, value = self.first(stray)
            raise InputError(
                f"{where(row)}: column {self.name!r} holds times, but also {value[:80]!r}. Correct it, "
                "give it to the missing option if it is a gap, or give the column to the text option"
            )
        full = matches(self.values, r"^\d+:\d\d:")
        if short.any() and full.any() and not matches(self.values, r"^(?:[01]\d|2[0-3]):")[short | full].all():
            row, value = self.first(short)
            raise InputError(
                f"{f'{where(row)}: ' if where else ''}{value!r} in column {self.name!r} could be hours or minutes, "
                f"beside {self.first(full)[1]!r}. Write hours, minutes and seconds in every row"
            )
        return np.where(self.gap, np.nan, seconds)[self.codes]

    def other_unit(self) -> float | None:
        """Return by what to divide the column's numbers if 5% means 0.05, or if 5:02 means minutes and seconds."""
        filled = self.values.filter(~self.gap)[:100]
        if not len(filled):
            return None
        return 100 if matches(filled, "%").all() else 60 if durations.parse(filled).short.all() else None

    def lists(self) -> pa.Array | None:
        """Return a column of cells such as [0.5, 1], as pandas, NumPy and PostgreSQL write vectors, or else None."""
        import pyarrow as pa
        import pyarrow.compute as pc

        number = f"[-+]?(?:{plain_number('.')}|(?i:nan|inf))"
        if not (matches(self.values, r"^[\[{]") | self.gap).all():
            return None
        values = pc.replace_substring_regex(self.values, r"np\.\w+\(([^()]*)\)", r"\1")
        listed = matches(values, rf"^[\[{{]\s*(?:{number}(?:[,\s]+(?:{number}|\.\.\.))*)?\s*[\]}}]$")
        if not (listed | self.gap).all() or not matches(values, r"\d[.,\s]").any():
            return None
        if matches(values, r"\.\.\.").any():
            raise Unusable(f"{UNEVEN}, or ones that were cut short with '...' when they were saved")
        inside = pc.utf8_trim(values, "[]{} \t\r\n")
        filled = pc.if_else(pc.and_(listed, pc.not_equal(inside, "")), inside, None)
        kind = pa.float64() if matches(values, "[.a-zE]")[listed].any() else pa.int64()
        with suppress(pa.ArrowInvalid):
            return pc.split_pattern_regex(filled, r"[,\s]+").cast(pa.list_(kind)).take(self.codes)
        return None

    def has_offsets(self) -> bool:
        """Say whether the column's dates and times say how far from UTC they are."""
        return bool(matches(self.values.slice(0, 100), r":\d\d(?:\.\d+)? ?[-+]\d\d").any())

    def numbers(self, decimal: str, where: Callable[[int], str]) -> np.ndarray:
        """Return the column as floats, or name the first cell that is not a number."""
        import pyarrow.compute as pc

        stray = ~self.fits[decimal] & ~self.gap
        if stray.any():
            row, value = self.first(stray)
            fix = "set the decimal option" if looks_numeric(value) else "give it to the missing option if it is a gap"
            raise InputError(
                f"{where(row)}: column {self.name!r} holds numbers, but also {value[:80]!r}. "
                f"Correct it, {fix}, or give the column to the text option"
            )
        digits = self.values.filter(~self.gap)
        if not matches(digits, f"^-?{plain_number('.')}$").all() or decimal == ",":
            self._check_one_unit(where)
            digits = pc.replace_substring_regex(digits, f"[{_OTHER_MARK[decimal]}{_SPACES}]|{_UNIT}|\\)", "")
            digits = pc.replace_substring_regex(digits, r"^\((.*)$|^(.*)-$", r"-\1\2")
            digits = pc.replace_substring(pc.replace_substring(digits, decimal, "."), "\N{MINUS SIGN}", "-")
        parsed = np.full(len(self.values), np.nan)
        parsed[~self.gap] = digits.cast("float64").to_numpy()
        return parsed[self.codes]

    def _check_one_unit(self, where: Callable[[int], str]) -> None:
        if not matches(self.values, _UNIT)[~self.gap].any():
            return
        unit = re.findall(_UNIT, self.first(matches(self.values, _UNIT) & ~self.gap)[1])[0]
        other = ~matches(self.values, f"[{unit}]") & ~self.gap
        if other.any():
            row, value = self.first(other)
            raise InputError(f"{where(row)}: column {self.name!r} is in {unit}, but also holds {value!r}; use one unit")

    def dates(self) -> pd.DatetimeIndex | None:
        """Return the column as times without a zone, in UTC if they had one, or None if it holds other things."""
        import pandas as pd
        import pyarrow as pa

        filled = self.values.filter(~self.gap)
        first = filled[0].as_py() if len(filled) else ""
        readings = []
        for form in _date_forms(first):
            with suppress(pa.ArrowInvalid):  # far faster, for the commonest form
                if form == "ISO8601":
                    readings.append(filled.cast(pa.timestamp("us")).to_numpy())
                    break
            times = pd.to_datetime(filled.to_pandas(), format=form, errors="coerce", utc=True)
            if times.notna().all():
                readings.append(times.dt.tz_localize(None).to_numpy("datetime64[us]"))
        if not readings:
            return None
        if not np.array_equal(readings[0], readings[-1]):
            raise AmbiguousDates(f"dates such as {first}, {AMBIGUOUS_DATES}")
        parsed = np.full(len(self.values), np.datetime64("NaT", "us"))
        parsed[~self.gap] = readings[0]
        return pd.DatetimeIndex(parsed[self.codes])

    def words(self, gaps: Collection[str], *, verbatim: bool = False) -> Any:
        """Return the column as text. True and false get one spelling; if `verbatim`, only 3.0 changes, to 3."""
        import pyarrow as pa
        import pyarrow.compute as pc

        values, lower = self.values, pc.utf8_lower(self.values)
        if verbatim:
            values = pc.replace_substring_regex(values, _FLOAT_CODE, r"\1")
        elif self.mixes_truths():
            values = pc.if_else(self.gap, values, pc.if_else(matches(lower, "^[t1]"), "true", "false"))
        elif (self._among({"true", "false"}, lower) | self.gap).all():
            values = pc.if_else(self.gap, values, lower)
        absent = self.blank | self._among(gaps, values)
        return values.take(pa.array(self.codes, mask=absent[self.codes])).to_pandas()


def as_code(word: str) -> str:
    """Spell a level that the user typed as a verbatim column would: 3.0 becomes 3."""
    return re.sub(_FLOAT_CODE, r"\1", word)


def as_codes(numbers: np.ndarray) -> pd.Series:
    """Return numbers as a column of text, with whole numbers written as such."""
    import pandas as pd
    import pyarrow as pa

    codes, distinct = pd.factorize(numbers.astype(np.float32) if numbers.dtype == np.float16 else numbers)
    words = pa.array([str(number).removesuffix(".0") for number in distinct], pa.large_string())
    return words.take(pa.array(codes, mask=codes < 0)).to_pandas()


def as_categories(codes: np.ndarray, levels: pd.Index, *, ordered: bool) -> pd.Series:
    """Return a categorical column of the levels that occur. The code of a gap is -1."""
    import pandas as pd

    return pd.Series(pd.Categorical.from_codes(codes, levels, ordered=ordered).remove_unused_categories())


def _date_forms(cell: str) -> list[str]:
    if re.match(r"\d{4}-\d\d-\d\d", cell):
        return ["ISO8601"]
    if not re.search(r"\d\W.*\d\d", cell) or re.fullmatch(r"(\d\.\d+|\d+\.\d)\.\d\d", cell):  # or a version, 1.2.10
        return []
    forms = []
    for calendar, clock in product(_CALENDARS, _CLOCKS):
        try:
            datetime.strptime(cell, calendar + clock)
        except ValueError:
            continue
        forms.append(calendar + clock)
    return forms


def gap_note(word: str, column: str, is_gap: bool) -> str:
    """Say how a word such as NA was read in a text column."""
    if is_gap:
        return f"{word!r} in column {column!r} is a missing value, as it is among numbers"
    return f"{word!r} in column {column!r} is a category; the missing option makes it a gap"


def without_codes(numbers: np.ndarray, missing: Iterable[str], decimal: str = ".") -> np.ndarray:
    """Turn the numbers that mark a gap, such as -999, into NaN, however the file spells them."""
    pattern = f"[-+]?{plain_number('.')}"
    codes = [float(code) for word in missing if re.fullmatch(pattern, code := word.replace(decimal, "."))]
    if not codes:
        return numbers
    coded = np.isin(numbers, np.array(codes, numbers.dtype if numbers.dtype.kind == "f" else float))
    return np.where(coded, np.nan, numbers) if coded.any() else numbers


def find_decimal(columns: Collection[Cells]) -> str | None:
    """Return the decimal mark that most cells can only be read with, or None if no cell tells."""
    counts = {
        mark: sum(int((cells.fits[mark] & ~cells.fits[other])[cells.codes].sum()) for cells in columns)
        for mark, other in _OTHER_MARK.items()
    }
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def refuse_ambiguous_marks(columns: Iterable[Cells], marks: str, where: Callable[[int], str]) -> None:
    """Refuse a number such as 1,234, for a file in which nothing shows what its mark means."""
    for cells in columns:
        unsure = matches(cells.values, f"[{marks}]") & cells.fits["."] & cells.fits[","]
        if unsure.any():
            row, value = cells.first(unsure)
            raise InputError(
                f"{where(row)}: {value!r} in column {cells.name!r} could have a decimal mark or a thousands mark. "
                "Set the decimal option to '.' or ','"
            )
