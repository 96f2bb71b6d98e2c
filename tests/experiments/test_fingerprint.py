import re
import shutil
from pathlib import Path

import pytest

from wherediff.experiments.fingerprint import dependencies, fingerprint

FILES = {
    "__init__.py": "from lib import report\n"
    "if TYPE_CHECKING:\n    from lib.methods import fast\n    from lib.report import page",
    "core.py": "import numpy\nif TYPE_CHECKING:\n    from lib.typed import Name",
    "typed.py": "",
    "methods/__init__.py": "from lib.methods.quick import fast\nfrom lib.methods.sure import slow",
    "methods/quick.py": "def fast():\n    from lib import core",
    "methods/sure.py": "import lib.methods.quick",
    "methods/any.py": "import_module(f'lib.methods.{name}')",
    "report/__init__.py": "import jinja2",
    "report/templates/page.html": "",
}


@pytest.fixture
def package(tmp_path):
    for name, text in FILES.items():
        (tmp_path / "lib" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "lib" / name).write_text(text)
    return tmp_path / "lib"


@pytest.mark.parametrize(
    ("script", "modules", "expected"),
    [
        ("type Pair[T] = tuple[T, T]\ndef f[T](x: T):\n    from lib import fast", [], "core.py methods/quick.py"),
        ("from lib import fast", [], "core.py methods/quick.py"),
        ("import lib as short\nshort.fast()", [], "__init__.py core.py methods/quick.py"),
        ("from lib.methods import slow", [], "core.py methods/quick.py methods/sure.py"),
        ("from lib import page", [], "report/__init__.py report/templates/page.html"),
        ("import lib.methods.any", ["lib.methods.quick"], "core.py methods/any.py methods/quick.py"),
        ("import lib.methods.any", [], "core.py methods/__init__.py methods/any.py methods/quick.py methods/sure.py"),
    ],
)
def test_dependencies_are_what_a_script_can_run(package, script, modules, expected):
    (package.parent / "script.py").write_text(script)
    found = dependencies(package.parent / "script.py", *modules, package=package)
    assert sorted(path.relative_to(package).as_posix() for path in found) == expected.split()


@pytest.mark.parametrize(("edited", "changes"), [("core.py", True), ("methods/sure.py", False)])
def test_the_hash_follows_content_and_not_place(package, tmp_path, edited, changes):
    copy = Path(shutil.copytree(package, tmp_path / "elsewhere" / "lib"))
    (copy / edited).write_text("answer = 42")
    before, after = (fingerprint("lib.methods.quick", package=each) for each in (package, copy))
    assert (before != after) == changes


def test_a_misspelt_module_is_refused(package):
    with pytest.raises(ModuleNotFoundError, match=r"lib\.cor"):
        fingerprint("lib.cor", package=package)


def test_the_package_has_no_relative_import_which_the_hash_would_miss():
    sources = (Path(__file__).parents[2] / "src").rglob("*.py")
    assert [path for path in sources if re.search(r"^ *from \.", path.read_text(), re.MULTILINE)] == []
