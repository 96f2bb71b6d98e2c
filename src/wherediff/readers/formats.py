"""Recognise a table's format and hand it to its reader."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from wherediff.checks import InputError, as_choice
from wherediff.readers import binary, delimited, fcs
from wherediff.readers.columns import check_treatments, find_column, shared_names
from wherediff.readers.layout import find_layout
from wherediff.readers.table import Table, existing_file, listed, reading
from wherediff.store import StrPath

if TYPE_CHECKING:
    import pyarrow as pa

_SIGNATURES = {
    rb"FCS\d\.\d ": "fcs",
    rb"PAR1[\0-\x1f]": "parquet",
    rb"\x93NUMPY": "npy",
    rb"\x89HDF": "hdf5",
}
_SUFFIXES = {".fcs": "fcs", ".lmd": "fcs", ".parquet": "parquet", ".h5": "hdf5", ".hdf5": "hdf5"}
_NOT_TABLES = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "is a workbook or an archive; save the table in it as CSV, Parquet or NPY",
    rb"\x80[\x02-\x05]": "is a pickle, which is never loaded because it can run code; save the table as Parquet",
    rb"\x89PNG|\xff\xd8\xff|II\*\0|MM\0\*": "is an image, not a table",
}


def split_source(source: StrPath) -> tuple[Path, str]:
    """Return the file and the HDF5 dataset, if any, of a source such as ``run.h5:/cells``."""
    name = os.fspath(source)
    inside = re.fullmatch(r"(.+\.\w+):(.+)", name)
    if inside and not os.path.lexists(name):
        return Path(inside[1]), "/" + inside[2].replace("\\", "/").lstrip("/")
    return Path(name), ""


def _recognise(source: StrPath) -> tuple[Path, str, str]:
    path, dataset = split_source(source)
    with reading(path, "a file"), existing_file(path).open("rb") as file:
        start = file.read(8)
    for signature, problem in _NOT_TABLES.items():
        if re.match(signature, start):
            raise InputError(f"{path} {problem}")
    signed = [kind for signature, kind in _SIGNATURES.items() if re.match(signature, start)]
    kind = "hdf5" if dataset else signed[0] if signed else _SUFFIXES.get(path.suffix.lower(), "text")
    return path, dataset, kind


def _read_binary(path: Path, dataset: str, kind: str, *, rows: bool) -> "pa.Table":
    if kind == "hdf5":
        return binary.read_hdf5(path, dataset, rows=rows)
    return (binary.read_npy if kind == "npy" else binary.read_parquet)(path, rows=rows)


def _as_list(words: str | Iterable[str]) -> list[str]:
    return [words] if isinstance(words, str) else [str(word) for word in words]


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
) -> Table:
    """Read a CSV, TSV, Parquet, NPY, HDF5 or FCS file. An option that does not concern the format has no effect.

    Parameters
    ----------
    source : path
        The file. An HDF5 dataset is named as in ``run.h5:/cells``.
    encoding : str
        The encoding of a text file.
    decimal : {".", ","}, optional
        The decimal mark of a text file, where its numbers do not show it.
    header : bool, optional
        Whether a text file's first row holds names, where it could also be data.
    text : str or iterable of str
        Columns to keep as text, as they are written. A name that the file lacks is passed over,
        since one list serves all the files of a comparison.
    missing : str or iterable of str
        More values that mark a gap, such as ``"<LOD"`` or ``"-999"``.
    cofactor : float, optional
        FCS markers become ``arcsinh(x / cofactor)``; 0 leaves them linear. The default depends on the instrument.
    compensate : bool
        Whether to apply an FCS file's spillover matrix.

    Returns
    -------
    Table

    Raises
    ------
    InputError
        If the file is damaged, ambiguous, empty or past the limits.
    """
    if decimal is not None:
        as_choice(decimal, "decimal", (".", ","))
    path, dataset, kind = _recognise(source)
    text, missing = _as_list(text), _as_list(missing)
    if kind == "fcs":
        table = fcs.read_fcs(path, cofactor=cofactor, compensate=compensate)
    elif kind == "text":
        table = delimited.read_delimited(
            path, encoding=encoding, decimal=decimal, header=header, text=text, missing=missing
        )
    else:
        stored = _read_binary(path, dataset, kind, rows=True)
        table = binary.typed_table(stored, os.fspath(source), text=text, missing=missing)
    if table.frame.empty:
        reasons = "".join(f"; {name!r} is left out ({reason})" for name, reason in table.left_out.items())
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
        The columns of `read_table`, and any of a text file that only its rows show to be unusable.
    """
    path, dataset, kind = _recognise(source)
    if kind == "fcs":
        return fcs.Panel(path).markers
    if kind == "text":
        return delimited.header_names(find_layout(path, encoding, header))
    stored = _read_binary(path, dataset, kind, rows=False)
    return list(binary.typed_table(stored, os.fspath(source), text=[], missing=[]).frame)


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
    names, treatments = [], []
    for file in files:
        path, _, kind = _recognise(file)
        panel = fcs.Panel(path) if kind == "fcs" else None
        names.append(panel.markers if panel else read_columns(file, encoding=encoding, header=header))
        treatments.append(panel.treatment(cofactor, compensate) if panel else "")
    check_treatments(files, treatments)
    panels = [list(renamed.values()) for renamed in shared_names(files, names)]
    counts = Counter(name for panel_names in panels for name in panel_names)
    wanted = list(counts) if columns is None else [find_column(counts, name) for name in _as_list(columns)]
    problems = []
    for name in wanted:
        if counts[name] < len(files):
            rare = 2 * counts[name] < len(files)
            odd = [file for file, own in zip(files, panels, strict=True) if (name in own) == rare]
            problems.append(f"{name!r} is {'only' if rare else 'not'} in {listed(odd, 3)}")
    if problems:
        raise InputError(f"the panels differ: {'; '.join(problems[:10])}. Choose columns that every file has")
    return wanted
