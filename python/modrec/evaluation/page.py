"""One HTML page that needs no other file, with its numbers as JSON beside it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from modrec.io.outputs import refuse_existing, whole
from modrec.records.errors import ModrecError

_TEMPLATE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{{ title }}</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; max-width: 78rem; margin: 2rem auto; padding: 0 1rem; color: #222 }
table { border-collapse: collapse; margin: 0 3rem 1rem 0; display: inline-table; vertical-align: top }
td, th { padding: .15rem .7rem; border-bottom: 1px solid #ddd; text-align: right; font-variant-numeric: tabular-nums }
td:first-child, th:first-child { text-align: left }
svg { max-width: 100%; height: auto; margin: .5rem 1rem .5rem 0; vertical-align: top }
</style>
<h1>{{ title }}</h1>
{% for section in sections %}<section>{% if section.title %}<h2>{{ section.title }}</h2>{% endif %}
<p>{{ section.text }}</p>
{% for table in section.tables %}<table><tr>{% for cell in table[0] %}<th>{{ cell }}</th>{% endfor %}</tr>
{% for row in table[1:] %}<tr>{% for cell in row %}<td>{{ cell }}</td>{% endfor %}</tr>
{% endfor %}</table>{% endfor %}
<div>{% for plot in section.plots %}{{ plot | safe }}{% endfor %}</div></section>
{% endfor %}</html>
"""


@dataclass(frozen=True)
class Section:
    """A table's first row is its head. Plots are SVG."""

    title: str
    text: str = ""
    tables: Sequence[Sequence[Sequence[object]]] = ()
    plots: Sequence[str] = ()


def check_free(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise ModrecError(f"the report is {path}; its name must end in .html")
    refuse_existing(path, overwrite)
    refuse_existing(path.with_suffix(".json"), overwrite)


def write_page(
    path: Path, title: str, sections: Sequence[Section], numbers: Mapping[str, Any], overwrite: bool
) -> None:
    check_free(path, overwrite)
    with whole(path, overwrite) as page, whole(path.with_suffix(".json"), overwrite) as beside:
        beside.write_text(json.dumps(numbers, allow_nan=False), "utf-8")
        page.write_text(jinja2.Template(_TEMPLATE, autoescape=True).render(title=title, sections=sections), "utf-8")
