"""The page that shows each experiment's figures beside its claims."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment

from wherediff.store import StrPath, replacing

_PAGE = """\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>wherediff results</title>
<style>
body { font: 16px/1.45 system-ui, sans-serif; color: #222; margin: 2rem auto; max-width: 96rem; padding: 0 1.5rem; }
a { color: #0072b2; }
section { border-top: 1px solid #ccc; margin-top: 2rem; }
.beside { display: flex; flex-wrap: wrap; gap: 1rem 2rem; align-items: flex-start; }
.figures { flex: 3 1 34rem; }
.claims { flex: 2 1 24rem; }
figure { margin: 0 0 1.5rem; }
img { max-width: 100%; }
figcaption, table { font-size: .9rem; }
table { border-collapse: collapse; width: 100%; }
th, td { text-align: left; vertical-align: top; padding: .35rem .5rem; border-bottom: 1px solid #ddd; }
.fails { background: #fbe9dd; }
.fails td:last-child { font-weight: bold; }
</style>
</head>
<body>
<h1>wherediff results</h1>
{% macro tally(claims) %}{{ claims | selectattr("holds") | list | length }} of {{ claims | length }}{% endmacro %}
{% if claims %}
<p>{{ tally(claims) }} claims hold. All are in <a href="claims.csv">claims.csv</a>.</p>
{% endif %}
<ul>
{% for section in sections %}
<li><a href="#section-{{ loop.index }}">{{ section.title }}</a>
{%- if section.claims %}: {{ tally(section.claims) }} hold{% endif %}</li>
{% endfor %}
</ul>
{% for section in sections %}
<section id="section-{{ loop.index }}">
<h2>{{ section.title }}</h2>
{% if section.about %}<p>{{ section.about }}</p>{% endif %}
{% for path, text in section.files.items() %}<p><a href="{{ link(path) }}">{{ text }}</a></p>{% endfor %}
<div class="beside">
{% if section.figures %}
<div class="figures">
{% for path, caption in section.figures.items() %}
<figure><a href="{{ link(path) }}"><img src="{{ link(path) }}" alt="{{ caption }}"></a>
<figcaption>{{ caption }}</figcaption></figure>
{% endfor %}
</div>
{% endif %}
{% if section.claims %}
<div class="claims"><table>
<tr><th>Claim</th><th>Published</th><th>Measured</th><th>Holds</th></tr>
{% for claim in section.claims %}
<tr{% if not claim.holds %} class="fails"{% endif %}><td>{{ claim.claim }}</td><td>{{ claim.published }}</td>
<td>{{ claim.measured }}</td><td>{{ "yes" if claim.holds else "no" }}</td></tr>
{% endfor %}
</table></div>
{% endif %}
</div>
</section>
{% endfor %}
</body>
</html>
"""


def write_index(path: StrPath, sections: Sequence[Mapping[str, Any]]) -> None:
    """Write the page.

    A section has a `title`, a sentence `about` it, its `claims`, its `figures` (path: caption) and other `files`
    (path: link text). The page links to them by relative addresses, so the folder can be moved or published.
    """

    def link(target: StrPath) -> str:
        return quote(Path(os.path.relpath(target, Path(path).parent)).as_posix())

    template = Environment(autoescape=True, trim_blocks=True).from_string(_PAGE)
    claims = [claim for section in sections for claim in section["claims"]]
    with replacing(path) as scratch:
        scratch.write_text(template.render(sections=sections, claims=claims, link=link), encoding="utf-8")
