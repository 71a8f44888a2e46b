"""Which of a file's first rows is its header, if any is."""

from __future__ import annotations

import re
from collections.abc import Sequence

from strategies.ledger.columns.titles import hint
from strategies.ledger.formats.table import MOST_COLUMNS

_DATA = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{2,4}|[-+]?\d[\d.,]*$|.*\d:\d\d")


def score(cells: Sequence[str], named: Sequence[str]) -> int:
    """How many different roles and user-named columns a row holds."""
    titles = [cell.strip() for cell in cells[:MOST_COLUMNS] if len(cell) < 80]
    roles = {found.role for title in titles if (found := hint(title)) and found.rank < 2}
    wanted = {name.strip().casefold() for name in named}
    return len(roles) + 2 * len(wanted & {title.casefold() for title in titles})


def rank(cells: Sequence[str], named: Sequence[str]) -> tuple[int, int]:
    """The header has the most known names; failing that, it is the first of the widest rows."""
    words = [cell for cell in cells if cell.strip() and not cell.strip()[0].isdigit()]
    known = score(cells, named)
    if is_data(cells, named):
        return 0, 0
    return known if known > 1 or len(cells) == len(words) else 0, len(words)


def is_data(cells: Sequence[str], named: Sequence[str]) -> bool:
    """Whether a row has times or numbers, and too few known titles to be a header despite them."""
    return any(_DATA.match(cell.strip()[:80]) for cell in cells) and score(cells, named) < 3


def numbered(width: int) -> list[str]:
    """Titles for a file that has none."""
    return [str(n + 1) for n in range(width)]
