"""A result laid out for reading, as text, Markdown or HTML."""

from __future__ import annotations

import html
import io
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKUP = re.compile(r"([\\*|<>\[\]`&$]|(?<!\w)_|_(?!\w))")
_FIGURE = re.compile(r"[-+−<>≥~]?\$?\d|^[–-]?$|^never$")


@dataclass(frozen=True, slots=True)
class Table:
    """Formatted cells. A header may hold a newline where it can be broken."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def numeric(self, column: int) -> bool:
        return column > 0 and all(
            _FIGURE.match(row[column]) and len(row[column]) < 34 for row in self.rows
        )


@dataclass(frozen=True, slots=True)
class Mathematics:
    """A formula: on one line, laid out in characters, in LaTeX and in MathML."""

    caption: str
    pretty: str
    latex: str
    mathml: str


@dataclass(frozen=True, slots=True)
class Listing:
    """Lines to paste into a file, which no format wraps or escapes. They hold no user's text."""

    caption: str
    lines: str


Block = str | Table | Mathematics | Listing


@dataclass(frozen=True, kw_only=True)
class Document:
    """A finding, then the evidence."""

    headline: str
    blocks: Sequence[Block] = ()
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    assumptions: Sequence[str] = ()

    def _lists(self, warnings: bool) -> Iterator[tuple[str, Sequence[str]]]:
        lists = {"Warnings": self.warnings if warnings else (), "Notes": self.notes}
        lists["Assumptions"] = self.assumptions
        return ((title, items) for title, items in lists.items() if items)

    def text(
        self,
        width: int | None = 100,
        *,
        warnings: bool = True,
        can_show: Callable[[str], bool] | None = None,
    ) -> str:
        """Plain text. Sentences wrap at `width` if there is one; a table is never cut."""

        def wrap(words: str, first: str = "") -> str:
            indent = " " * len(first)
            return textwrap.fill(
                clean(words),
                width or 10**6,
                initial_indent=first,
                subsequent_indent=indent,
                break_on_hyphens=False,
            )

        parts = [wrap(self.headline)]
        for block in self.blocks:
            if isinstance(block, Table):
                parts.append((wrap(block.title) + "\n" + _text_table(block, width)).lstrip("\n"))
            elif isinstance(block, Mathematics):
                shown = block.pretty if can_show is None or can_show(block.pretty) else block.latex
                parts.append(f"{wrap(block.caption)}:\n{textwrap.indent(shown, '    ')}")
            elif isinstance(block, Listing):
                parts.append(f"{wrap(block.caption)}\n\n{block.lines}")
            else:
                parts.append(wrap(block))
        for title, items in self._lists(warnings):
            parts.append("\n".join([title, *(wrap(item, "- ") for item in items)]))
        return "\n\n".join(parts) + "\n"

    def markdown(self, *, warnings: bool = True) -> str:
        parts = [f"**{_markdown(self.headline)}**"]
        for block in self.blocks:
            if isinstance(block, Table):
                rule = ["--:" if block.numeric(n) else "---" for n in range(len(block.header))]
                rows = [map(_markdown, row) for row in (block.header, *block.rows)]
                lines = ["| " + " | ".join(row) + " |" for row in (rows[0], rule, *rows[1:])]
                parts += [*([_markdown(block.title)] if block.title else []), "\n".join(lines)]
            elif isinstance(block, Mathematics):
                parts += [f"{_markdown(block.caption)}:", f"$${block.latex}$$"]
            elif isinstance(block, Listing):
                parts += [_markdown(block.caption), f"```\n{block.lines}\n```"]
            else:
                parts.append(_markdown(block))
        for title, items in self._lists(warnings):
            parts += [f"{title}:", "\n".join(f"- {_markdown(item)}" for item in items)]
        return "\n\n".join(parts) + "\n"

    def html(self) -> str:
        """A fragment of HTML in which all text is escaped."""
        parts = [f"<p><strong>{with_code(self.headline)}</strong></p>"] if self.headline else []
        for block in self.blocks:
            if isinstance(block, Table):
                parts.append(_html_table(block))
            elif isinstance(block, Mathematics):
                formula = f'<math display="block">{block.mathml}</math>'
                parts.append(f'<p>{_html(block.caption)}:</p><div class="wide">{formula}</div>')
            elif isinstance(block, Listing):
                parts.append(f"<p>{_html(block.caption)}</p><pre>{html.escape(block.lines)}</pre>")
            else:
                parts.append(f"<p>{with_code(block)}</p>")
        for title, items in self._lists(True):
            entries = "".join(f"<li>{with_code(item)}</li>" for item in items)
            parts.append(f'<div class="{title.lower()}"><p>{title}</p><ul>{entries}</ul></div>')
        return "\n".join(parts)


def clean(text: str) -> str:
    """Users' text without anything that a terminal would act on."""
    return _CONTROLS.sub(" ", text)


def _markdown(text: str) -> str:
    return _MARKUP.sub(r"\\\1", clean(text))


def _html(text: str) -> str:
    return html.escape(clean(text))


def with_code(text: str) -> str:
    return re.sub("`((?:sparing |--)[^`]+)`", r"<code>\1</code>", _html(text))


def _html_table(table: Table) -> str:
    sides = ["right" if table.numeric(n) else "left" for n in range(len(table.header))]

    def line(tag: str, cells: Sequence[str]) -> str:
        row = zip(sides, map(_html, cells), strict=True)
        return (
            "<tr>" + "".join(f'<{tag} style="text-align:{s}">{c}</{tag}>' for s, c in row) + "</tr>"
        )

    head = f"<thead>{line('th', table.header)}</thead>" if any(table.header) else ""
    body = "".join(line("td", row) for row in table.rows)
    caption = f'<p class="caption">{_html(table.title)}</p>' if table.title else ""
    return f'{caption}<div class="wide"><table>{head}<tbody>{body}</tbody></table></div>'


def _text_table(table: Table, width: int | None, gap: int = 1) -> str:
    from rich import box
    from rich.console import Console
    from rich.table import Table as Grid
    from rich.text import Text

    grid = Grid(
        box=box.SIMPLE_HEAD, show_edge=False, padding=(0, gap, 0, 0), show_header=any(table.header)
    )
    for n, title in enumerate(table.header):
        heading = Text("\n".join(map(clean, title.split("\n"))))
        grid.add_column(
            heading, justify="right" if table.numeric(n) else "left", max_width=72, overflow="fold"
        )
    for row in table.rows:
        grid.add_row(*(Text(clean(cell)) for cell in row))
    buffer = io.StringIO()
    Console(file=buffer, width=1000, color_system=None, force_jupyter=False).print(grid)
    lines = [line.rstrip() for line in buffer.getvalue().splitlines()]
    if gap and width and max(map(len, lines), default=0) > width:
        return _text_table(table, width, gap=0)
    return "\n".join(lines)
