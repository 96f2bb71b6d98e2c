"""Recognise a table's format and hand it to its reader."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from wherediff.plumbing.checks import InputError, as_choice
from wherediff.readers import arrays, columnar, delimited, fcs, json_lines, workbooks
from wherediff.readers.columns import find_column, shared_names
from wherediff.readers.layout import Layout, find_layout
from wherediff.readers.matching import check_treatments
from wherediff.readers.options import Options, as_words
from wherediff.readers.table import Table, existing_file, listed, reading
from wherediff.store import StrPath

MAX_TEXT_BYTES = 8 * 2**30

_SIGNATURES = {
    rb"FCS\d\.\d ": "FCS",
    rb"PAR1[\0-\x1f]": "Parquet",
    rb"ARROW1\0": "Feather",
    rb"\x93NUMPY": "NPY",
    rb"\x89HDF": "HDF5",
}
_SUFFIXES = {
    "FCS": ".fcs .lmd",
    "Parquet": ".parquet .pq",
    "Feather": ".feather .arrow .arrows .ipc",
    "HDF5": ".h5 .hdf5",
    "JSON lines": ".jsonl .ndjson .json",
    "workbook": ".xlsx .xlsm .xlsb .xls .ods",
    "text": ".csv .tsv .txt .tab .psv .ssv .dat .data .asc .prn .text .out",
}
_FORMATS = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_ARCHIVE = rb"PK\x03\x04|\xd0\xcf\x11\xe0"
_NOT_TEXT = {
    _ARCHIVE: "is an archive, or a workbook without its suffix; unpack it, or name it .xlsx, .xls or .ods",
    rb"\x80[\x02-\x05]": "is a pickle, which is never loaded because it can run code; save the table as Parquet",
    rb"\x89PNG|\xff\xd8\xff|II\*\0|MM\0\*": "is an image, not a table",
    rb'(\xef\xbb\xbf)?[\s\[]*\{\s*"': "holds JSON; name it .json or .jsonl",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)": "holds XML or HTML; save the table in it as CSV",
}
#: The options that only some formats have a use for.
_CONCERNS = {
    "encoding": ("text", "JSON lines"),
    "decimal": ("text", "workbook"),
    "header": ("text", "workbook"),
    "cofactor": ("FCS",),
    "compensate": ("FCS",),
}


def split_source(source: StrPath) -> tuple[Path, str]:
    """Return the file, and the HDF5 dataset or the workbook's sheet if any, of a source such as ``run.h5:/cells``."""
    name = os.fspath(source)
    inside = re.fullmatch(r"(.+\.\w+):(.+)", name)
    if inside and not os.path.lexists(name):
        return Path(inside[1]), "/" + inside[2].replace("\\", "/").lstrip("/")
    return Path(name), ""


def _format_by_name(path: Path) -> str | None:
    """Go by the last suffix, other than those of compression, backups and counters, as in ``a.csv.1.gz``."""
    suffixes = [each for each in map(str.lower, path.suffixes) if each not in (".gz", ".bak")]
    suffixes = [each for each in suffixes if re.fullmatch(r"\.[a-z][a-z0-9]{0,7}", each)]
    return _FORMATS.get(suffixes[-1]) if suffixes else "text"


def _recognise(source: StrPath) -> tuple[Path, str, str]:
    """Return a source's file, the part of it that is meant, and its format."""
    path, part = split_source(source)
    with reading(path, "a file"):
        if path.is_dir() and not part:
            return path, part, "Parquet"
        with existing_file(path).open("rb") as file:
            start = file.read(64)
    signed = [kind for signature, kind in _SIGNATURES.items() if re.match(signature, start)]
    kind = signed[0] if signed else _format_by_name(path)
    if kind == "workbook" and not re.match(_ARCHIVE, start):
        kind = "text"  # instruments often name their text exports .xls
    if part and kind != "workbook":
        kind = "HDF5"
    for signature, problem in _NOT_TEXT.items() if kind in ("text", None) else ():
        if re.match(signature, start):
            raise InputError(f"{path} {problem}")
    if kind is None:
        raise InputError(
            f"{path} is in no known format. If it is text with a row a line, name it .csv or .txt; "
            "or else save it as Parquet, Feather, JSON lines, Excel, NPY, HDF5 or FCS"
        )
    if kind in ("text", "JSON lines") and path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"{path} is larger than {MAX_TEXT_BYTES // 2**30} GiB, the limit for a text file")
    return path, part, kind


def is_fcs(source: StrPath) -> bool:
    return _recognise(source)[2] == "FCS"


def _layout(path: Path, part: str, kind: str, options: Options) -> Layout:
    if kind == "workbook":
        return find_layout(path, "utf-8", options.header, workbooks.as_text(path, part[1:], options.decimal or "."))
    return find_layout(path, options.encoding, options.header)


def _read_typed(path: Path, part: str, kind: str, options: Options, *, rows: bool) -> Table:
    if kind == "HDF5":
        return arrays.read_hdf5(path, part, options, rows=rows)
    if kind == "JSON lines":  # any line may bring a new key, so even the names take all rows
        return json_lines.read_json_lines(path, options, typed=rows)
    read = {"NPY": arrays.read_npy, "Parquet": columnar.read_parquet, "Feather": columnar.read_feather}[kind]
    return read(path, options, rows=rows)


def check_options(sources: Iterable[StrPath], **options: Any) -> None:
    """Refuse an option of `read_table` that none of a comparison's files has a use for.

    Parameters
    ----------
    sources : iterable of path
        Every file that the options are for. A cohort's sheet counts, if it is read with the same `encoding`.
    **options
        The options that the user gave. Those that serve every format, and those set to None, are passed over.
    """
    given = [name for name in _CONCERNS if options.get(name) is not None]
    kinds = {_recognise(source)[2] for source in sources} if given else set()
    for name in given:
        if kinds.isdisjoint(_CONCERNS[name]):
            raise InputError(
                f"the {name} option is for {' and '.join(_CONCERNS[name])} files, "
                f"but these are {' and '.join(sorted(kinds))} files; leave it out"
            )


def read_table(
    source: StrPath,
    *,
    encoding: str = "utf-8",
    decimal: str | None = None,
    header: bool | None = None,
    text: str | Iterable[str] = (),
    missing: str | Iterable[str] = (),
    cofactor: float | None = None,
    compensate: bool = True,
    use: str | Iterable[str] | None = None,
    skip: str | Iterable[str] = (),
    spare: Callable[[str], bool] | None = None,
) -> Table:
    """Read a table from text, a workbook, JSON lines, Parquet, Feather, NPY, HDF5 or FCS.

    One set of options serves all the files of a comparison. So a column name that this file lacks is passed over, and
    so are `encoding`, `decimal` and `header` where the format leaves no doubt. `check_options` refuses one that
    serves no file.

    Parameters
    ----------
    source : path
        The file, or a folder of Parquet files. An HDF5 dataset is named as in ``run.h5:/cells``, and a workbook's
        sheet as in ``trial.xlsx:Week 2``.
    encoding : str
        The encoding of a text file.
    decimal : {".", ","}, optional
        The decimal mark of a text file, where its numbers do not show it.
    header : bool, optional
        Whether a text file's first row holds names, where it could also be data.
    text : str or iterable of str
        Columns to keep as text, as they are written, except that the code 3.0 becomes 3.
    missing : str or iterable of str
        More values that mark a gap, such as ``"<LOD"`` or ``"-999"``.
    cofactor : float, optional
        FCS markers become ``arcsinh(x / cofactor)``; 0 leaves them linear. The default follows the file's scale.
    compensate : bool
        Whether to apply an FCS file's spillover matrix.
    use, skip : str or iterable of str
        The columns that will be used, by default all, and those that will not. The others are in `left_out`. They are
        never typed, so their cells cannot cause a refusal.
    spare : callable, optional
        Given the name of such a column, says whether to keep it after all, as text.

    Returns
    -------
    Table

    Raises
    ------
    InputError
        If the file is damaged, ambiguous, empty or past the limits, or gets a cofactor though it is not FCS.
    """
    if decimal is not None:
        as_choice(decimal, "decimal", (".", ","))
    path, part, kind = _recognise(source)
    if cofactor and kind != "FCS":
        raise InputError(f"the cofactor option is for FCS files, but {path} is a {kind} file; transform it beforehand")
    chosen = None if use is None else as_words(use)
    text, missing, skip = map(as_words, (text, missing, skip))
    options = Options(encoding, decimal, header, text, missing, cofactor, compensate, chosen, skip, spare)
    if kind == "FCS":
        table = fcs.read_fcs(path, options)
    elif kind in ("text", "workbook"):
        table = delimited.read_delimited(_layout(path, part, kind, options), options)
    else:
        table = _read_typed(path, part, kind, options, rows=True)
    if part or kind == "HDF5":
        table = replace(table, source=os.fspath(source))
    if table.frame.empty:
        reasons = "".join(f"; {name!r} is left out ({reason})" for name, reason in [*table.left_out.items()][:10])
        raise InputError(f"{table.source} holds no data{reasons}")
    return table


def read_columns(source: StrPath, *, encoding: str = "utf-8", header: bool | None = None) -> list[str]:
    """Return a table's column names from the start of its file, without reading the rows.

    Parameters
    ----------
    source, encoding, header
        As for `read_table`.

    Returns
    -------
    list of str
        The columns of `read_table`, and any that only its rows show to be unusable.
    """
    path, part, kind = _recognise(source)
    options = Options(encoding, header=header)
    if kind == "FCS":
        return fcs.Panel(path, options).markers
    if kind in ("text", "workbook"):
        return delimited.header_names(_layout(path, part, kind, options))
    return list(_read_typed(path, part, kind, options, rows=False).frame)


def check_panels(
    sources: Iterable[StrPath],
    *,
    columns: Iterable[str] | None = None,
    encoding: str = "utf-8",
    header: bool | None = None,
    cofactor: float | None = None,
    compensate: bool = True,
) -> list[str]:
    """Make sure, from their headers alone, that a cohort's files have the same columns and get the same transform.

    Parameters
    ----------
    sources : iterable of path
    columns : iterable of str, optional
        The columns that will be used. The files may differ in the others.
    encoding, header, cofactor, compensate
        As for `read_table`.

    Returns
    -------
    list of str
        The columns, in the first file's spelling.
    """
    files = [os.fspath(source) for source in sources]
    options = Options(cofactor=cofactor, compensate=compensate)
    names, treatments = [], []
    for file in files:
        path, _, kind = _recognise(file)
        panel = fcs.Panel(path, options) if kind == "FCS" else None
        if panel:  # a channel such as Time is used if it is named
            names.append(panel.markers if columns is None else panel.names)
        else:
            names.append(read_columns(file, encoding=encoding, header=header))
        treatments.append(panel.treatment() if panel else "")
    check_treatments(files, treatments)
    panels = [list(renamed.values()) for renamed in shared_names(files, names)]
    counts = Counter(name for panel_names in panels for name in panel_names)
    wanted = list(counts) if columns is None else [find_column(counts, name) for name in as_words(columns)]
    problems = []
    for name in wanted:
        if counts[name] < len(files):
            rare = 2 * counts[name] < len(files)
            odd = [file for file, own in zip(files, panels, strict=True) if (name in own) == rare]
            problems.append(f"{name!r} is {'only' if rare else 'not'} in {listed(odd, 3)}")
    if problems:
        raise InputError(f"the panels differ: {'; '.join(problems[:10])}. Choose columns that every file has")
    return wanted
