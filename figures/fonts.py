"""Installed fonts for the characters that the default font lacks, such as Japanese ones."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.text import Text


@contextmanager
def any_weight() -> Iterator[None]:
    """Keep matplotlib from logging that a fallback font has no bold or no regular face."""

    def wanted(record: logging.LogRecord) -> bool:
        return "Failed to find font weight" not in record.getMessage()

    logger = logging.getLogger(font_manager.__name__)
    logger.addFilter(wanted)
    try:
        yield
    finally:
        logger.removeFilter(wanted)


def add_fallbacks(figure: Figure) -> str:
    """Give the figure's texts the fonts that they need, and return the characters that none has."""
    missing: set[str] = set()
    for text in figure.findobj(Text):
        families = list(text.get_fontfamily())
        lacking = {c for c in text.get_text() if not c.isascii() and c.isprintable()}
        for family in families:
            lacking -= _covered(family, lacking)
        while lacking:
            best = max(_installed_families(), key=lambda family: len(_covered(family, lacking)))
            if not (covered := _covered(best, lacking)):
                break
            families.append(best)
            text.set_fontfamily(families)
            lacking -= covered
        missing |= lacking
    return "".join(sorted(missing))


def _covered(family: str, characters: set[str]) -> set[str]:
    return {c for c in characters if _has_character(family, c)}


@cache
def _has_character(family: str, character: str) -> bool:
    try:
        path = font_manager.findfont(FontProperties(family=[family]), fallback_to_default=False)
        return bool(font_manager.get_font(path).get_char_index(ord(character)))
    except (OSError, RuntimeError, ValueError):  # The font is gone, or cannot be read.
        return False


@cache
def _installed_families() -> list[str]:
    """The names of the installed fonts, with sans-serif ones first to match the default."""
    # matplotlib lists the system's fonts only once, so it misses those installed since then.
    for path in sorted(
        set(font_manager.findSystemFonts()) - {f.fname for f in fontManager.ttflist}
    ):
        with suppress(OSError, RuntimeError, ValueError):
            fontManager.addfont(path)
    # The Last Resort font has a box for every character.
    names = {
        f.name for f in fontManager.ttflist if "lastresort" not in f.name.lower().replace(" ", "")
    }
    return sorted(names, key=lambda name: ("Sans" not in name and "Gothic" not in name, name))
