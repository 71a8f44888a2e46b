"""The pieces that a page is made of: figures, and documents as HTML."""

from __future__ import annotations

import base64
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from markupsafe import Markup

from figures.style import render
from strategies.report.document import Block, Document, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LARGEST_SVG = 250_000


class Picture(NamedTuple):
    uri: str
    """A `data:` URI. An SVG that is shown as an image cannot run or fetch anything."""
    inches: float
    """Its width, from which the page keeps its text large enough to read."""
    text: str
    """All the words in it, for the glossary."""


def picture(figure: Figure) -> Picture:
    from matplotlib.text import Text

    data, kind = render(figure, "svg"), "svg+xml"
    if len(data) > _LARGEST_SVG:
        data, kind = render(figure, "png", dpi=130), "png"
    return Picture(
        uri=f"data:image/{kind};base64,{base64.b64encode(data).decode()}",
        inches=figure.get_figwidth(),
        text=" ".join(text.get_text() for text in figure.findobj(Text)),
    )


def as_html(document: Document, context: str = "") -> Markup:
    """The page names the scenario once, so table titles lose `context`."""
    blocks = [
        replace(block, title=block.title.removeprefix(context).strip())
        if isinstance(block, Table)
        else block
        for block in document.blocks
    ]
    return Markup(replace(document, blocks=blocks).html())


def blocks_html(*blocks: Block, context: str = "") -> Markup:
    return as_html(Document(headline="", blocks=blocks), context)
