"""A hash of the library code that a job runs and of its dependencies' versions, found without importing them.

Snakemake reruns a job when one of its `params` changes, but does not notice an edit to an imported module,
or an upgrade.
"""

import ast
import hashlib
import re
import sys
from collections.abc import Iterator
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_READS_PACKAGE_DATA = {"jinja2", "importlib.resources"}
#: Where a module's distribution has another name, or computes through a second one.
_DISTRIBUTIONS = {"PIL": ("pillow",), "numba": ("numba", "llvmlite"), "sklearn": ("scikit-learn", "scipy")}
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")

type Import = tuple[str, str]  # a module, and the name taken from it or ""


def fingerprint(*sources: str | Path, package: Path = _PACKAGE) -> str:
    """Return a hash of the files that `dependencies` lists, and of the versions of the libraries that they import."""
    files = dependencies(*sources, package=package)
    code = [path for path in (*sources, *files) if isinstance(path, Path) and path.suffix == ".py"]
    imported = {module.partition(".")[0] for path in code for module, _ in _imports(path)}
    libraries = imported - {package.name, *sys.stdlib_module_names}
    distributions = sorted({name for module in libraries for name in _DISTRIBUTIONS.get(module, (module,))})
    digest = hashlib.sha256(repr([(name, _version(name)) for name in distributions]).encode())
    for path in sorted(files):
        digest.update(path.relative_to(package).as_posix().encode() + _digest(path))
    return digest.hexdigest()[:16]


def dependencies(*sources: str | Path, package: Path = _PACKAGE) -> set[Path]:
    """Return the package's files that some scripts (paths) or modules (dotted names) import, directly or not.

    A name that a package only passes on leads to the module that defines it, and not to its neighbours.
    A module that renders templates or reads resources brings the data files of its folder.
    `import_module(f"package.folder.{name}")` brings that whole folder, unless `sources` name a module in it.
    """
    pending: list[Import] = []
    for source in sources:
        if isinstance(source, Path):
            pending += _imports(source)
        elif _file(source, package):
            pending.append((source, ""))
        else:
            raise ModuleNotFoundError(f"{package.name} has no module {source!r}")
    modules: set[Path] = set()
    data: set[Path] = set()
    while pending:
        path = _home(*pending.pop(), package)
        if path is None or path in modules:
            continue
        modules.add(path)
        for module, name in _imports(path):
            if {module, f"{module}.{name}"} & _READS_PACKAGE_DATA:
                data.update(_data_files(path.parent))
            # The package loads `report` for `result.report()`, which no computation uses. A script that draws names it.
            if (path, name) != (package / "__init__.py", "report"):
                pending.append((module, name))
        for prefix in _loaded_by_name(path):
            if not any(str(source).startswith(prefix) for source in sources):
                folder = package.joinpath(*prefix.split(".")[1:])
                pending += [(prefix + member.stem, "") for member in folder.iterdir()]
    return modules | data


@cache
def _file(module: str, package: Path) -> Path | None:
    top, *parts = module.split(".")
    stem = package.joinpath(*parts)
    candidates = (stem / "__init__.py", stem.with_suffix(".py")) if top == package.name else ()
    return next((path for path in candidates if path.is_file()), None)


@cache
def _home(module: str, name: str, package: Path) -> Path | None:
    """Return the file that defines an imported name."""
    path = _file(module, package)
    if not name or path is None or path.name != "__init__.py":
        return path
    for node in _import_statements(path, running_only=False):
        if isinstance(node, ast.ImportFrom) and node.module and node.module != module:
            for alias in node.names:
                if (alias.asname or alias.name) == name:
                    return _home(node.module, alias.name, package) or path
    return _file(f"{module}.{name}", package) or path


@cache
def _imports(path: Path) -> list[Import]:
    """Return a file's imports, late ones included. `import wherediff as wd` counts for each `wd.name`."""
    nodes = _import_statements(path, running_only=True)
    found = [(n.module, a.name) for n in nodes if isinstance(n, ast.ImportFrom) and n.module for a in n.names]
    whole = [alias for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    text = path.read_text(encoding="utf-8")
    used = [(each.name, name) for each in whole for name in re.findall(rf"\b{each.asname or each.name}\.(\w+)", text)]
    return found + [(alias.name, "") for alias in whole] + used


@cache
def _loaded_by_name(path: Path) -> list[str]:
    """Return the "package.folder." of each `import_module(f"package.folder.{name}")` in a file."""
    if b"import_module" not in path.read_bytes():
        return []
    calls = [node for node in ast.walk(_tree(path)) if isinstance(node, ast.Call)]
    texts = [ast.unparse(call.args[0]) for call in calls if getattr(call.func, "id", "") == "import_module"]
    return [match[1] for text in texts if (match := re.match(r"f\W+((?:\w+\.){2,})\{", text))]


@cache
def _import_statements(path: Path, *, running_only: bool) -> list[ast.AST]:
    """With `running_only`, those under `if TYPE_CHECKING` are left out. No expression is entered, which saves time."""
    found: list[ast.AST] = []
    pending: list[ast.AST] = [_tree(path)]
    while pending:
        if isinstance(node := pending.pop(), ast.Import | ast.ImportFrom):
            found.append(node)
        elif running_only and isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING":
            pending += node.orelse
        else:
            pending += [each for part in _BLOCKS for each in getattr(node, part, ())]
    return found


def _data_files(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*"):
        if path.is_file() and path.suffix != ".py" and "__pycache__" not in path.parts and path.name[0] != ".":
            yield path


@cache
def _version(distribution: str) -> str | None:
    try:
        return version(distribution)
    except PackageNotFoundError:  # an optional one
        return None


def _tree(path: Path) -> ast.Module:
    """Trees are not kept, since the garbage collector would search them again and again."""
    return ast.parse(path.read_bytes(), path)


@cache
def _digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()
