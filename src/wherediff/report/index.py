"""The page that shows each experiment's figures with its claims."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader

from wherediff.plumbing.scratch import replacing
from wherediff.store import StrPath


def write_index(path: StrPath, sections: Sequence[Mapping[str, Any]]) -> None:
    """Write the page.

    A section has a `title`, a sentence `about` it, its `claims`, its `figures` (path: caption) and other `files`
    (path: link text). The page links to them by relative addresses, so the folder can be moved or published.
    """

    def link(target: StrPath) -> str:
        return quote(Path(os.path.relpath(target, Path(path).parent)).as_posix())

    environment = Environment(loader=PackageLoader("wherediff.report"), autoescape=True, trim_blocks=True)
    template = environment.get_template("index.html")
    claims = [claim for section in sections for claim in section["claims"]]
    with replacing(path) as scratch:
        scratch.write_text(template.render(sections=sections, claims=claims, link=link), encoding="utf-8")
