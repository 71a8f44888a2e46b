"""Tables in text: delimited, set in columns under a rule of dashes, or separated by spaces."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import Any

from strategies.errors import InputError
from strategies.ledger.formats import headers
from strategies.ledger.formats.table import HEADER_WITHIN, MAX_ROWS, RawTable, Row, too_many_rows
from strategies.ledger.options import Options

_DELIMITERS = ",;\t|"
_COMMENT = re.compile(r"^\s*# *(?=\w)")
_WIDE_GAP = re.compile(r"\s*\t\s*| {2,}")
_WORD = re.compile(r'"[^"]*"|\d+[-/.]\d+[-/.]\d+ \d+:\S+(?: [AP]M)?(?: [-+]\d{4})?(?: UTC)?|\S+')


def read_text(text: str, options: Options) -> RawTable:
    if text.count("\n") > MAX_ROWS + HEADER_WITHIN:
        raise too_many_rows()
    lines: Iterator[str] = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", newline="")
    skipped = options.skipped_rows()
    leading = max((rows.stop - 1 for rows in skipped if rows.start <= 1), default=0)
    head = list(islice(lines, HEADER_WITHIN + leading))
    # The lines that may be the header, by their index.
    usable = {
        n: line
        for n, line in enumerate(head)
        if line.strip() and not any(n + 1 in rows for rows in skipped)
    }
    if not usable:
        raise InputError("the file is empty; it needs a header, even if there were no outages")
    if re.search(r"^- \w+: .*\n(?: *#.*\n)*  \w+: ", "".join(head), re.M):
        raise InputError("this is YAML; convert it to JSON first, as with `yq -o json`")
    for n, line in usable.items():
        if n and re.fullmatch(r"(-+ +)+-+ *\n?", line):
            return _ruled(head[n - 1], line, enumerate(chain(head[n + 1 :], lines), n + 2))

    named, has_quotes = options.titles(), '"' in text
    choices = [(n, d, _split(line, d)) for n, line in usable.items() for d in _DELIMITERS]
    at, delimiter, header = max(choices, key=lambda choice: headers.rank(choice[2], named))
    common, width = _commonest_delimiter(choices)
    # With no known title, the header must be about as wide as the rows.
    fits = headers.score(header, named) > 1 or 2 * len(header) > width
    has_header = fits and headers.rank(header, named)[1] > 1 and not options.no_header
    if has_header and not _has_runs_of_tabs(delimiter, header, head[at + 1 :]):
        rows = _delimited(chain(head[at + 1 :], lines), at + 2, delimiter, head[at], has_quotes)
        return RawTable([_COMMENT.sub("", header[0]), *header[1:]], rows)
    if width > 1 and (options.no_header or not _has_spaced_header(usable, named, common)):
        first = next(n for n, d, cells in choices if d == common and len(cells) > 1)
        widest = max(len(cells) for _, d, cells in choices if d == common)
        rows = _delimited(chain(head[first:], lines), first + 1, common, "".join(head), has_quotes)
        return RawTable(headers.numbered(widest), rows, numbered=True)
    return _spaced(head, usable, lines, options)


def _split(line: str, delimiter: str) -> list[str]:
    reader = csv.reader([line[:20_000].rstrip("\n")], delimiter=delimiter, skipinitialspace=True)
    return next(reader, [])


def _commonest_delimiter(choices: Sequence[tuple[int, str, list[str]]]) -> tuple[str, int]:
    """The delimiter that cuts most lines into the same number of cells, and that number."""
    cuts = Counter((d, len(cells)) for _, d, cells in choices if len(cells) > 1)
    best = max(cuts, key=lambda cut: (cuts[cut], cut[1]), default=(",", 1))
    return best if 2 * cuts[best] * len(_DELIMITERS) >= len(choices) else (",", 1)


def _has_runs_of_tabs(delimiter: str, header: Sequence[str], lines: Sequence[str]) -> bool:
    """Whether tabs only line the columns up, so that two in a row enclose no empty cell."""
    rows = [line.rstrip().split("\t") for line in lines] if delimiter == "\t" else []
    titles = sum(bool(title.strip()) for title in header)
    return any(len(row) > len(header) for row in rows) and all(
        sum(bool(cell.strip()) for cell in row) <= titles for row in rows
    )


def _has_spaced_header(lines: dict[int, str], named: Sequence[str], delimiter: str) -> bool:
    return delimiter == "\t" and any(
        headers.rank(line.split(), named)[0] > 1 for line in lines.values()
    )


def _delimited(
    lines: Iterable[str], first: int, delimiter: str, sample: str, has_quotes: bool
) -> Iterator[Row]:
    # Slurm neither quotes nor escapes.
    quoting: Any = csv.QUOTE_NONE if delimiter == "|" and '"' not in sample else csv.QUOTE_MINIMAL
    reader = csv.reader(
        lines, delimiter=delimiter, quoting=quoting, skipinitialspace=not quoting, strict=True
    )
    number = first
    try:
        if not has_quotes:  # Each line is then a row, which is quicker to count.
            yield from enumerate(reader, first)
        for cells in reader:
            yield number, cells
            number = first + reader.line_num
    except csv.Error as error:
        number = number if has_quotes else first + reader.line_num - 1
        raise InputError(f"row {number}: {error}; look for a stray quote there") from None


def _ruled(titles: str, rule: str, lines: Iterable[tuple[int, str]]) -> RawTable:
    spans = [slice(*dashes.span()) for dashes in re.finditer("-+", rule)]
    rows = ((number, [line[span].strip() for span in spans]) for number, line in lines)
    return RawTable([titles[span].strip() for span in spans], rows, "line", fixed_width=True)


def _spaced(
    head: list[str], usable: dict[int, str], rest: Iterable[str], options: Options
) -> RawTable:
    """Columns that are separated by spaces or by runs of tabs, as `kubectl` prints them."""
    named = options.titles()
    bare = {n: _COMMENT.sub("", line).strip() for n, line in usable.items()}
    choices = [(n, cut(line)) for n, line in bare.items() for cut in (_WIDE_GAP.split, str.split)]
    widths = {
        len(cut(line)) for line in list(bare.values())[1:] for cut in (_WIDE_GAP.split, _words)
    }

    def merit(choice: tuple[int, list[str]]) -> tuple[bool, bool, int, int]:
        known, words = headers.rank(choice[1], named)
        return words > 0, len(choice[1]) > 1 and len(choice[1]) in widths, known, -choice[0]

    at, header = max(choices, key=merit)
    if options.no_header or headers.is_data(header, named):
        at, header = min(usable) - 1, headers.numbered(max(len(_words(t)) for t in bare.values()))
    starts = [match.start() for match in re.finditer(r"\S+(?: \S+)*", head[at])] if at >= 0 else []
    aligned = starts if len(starts) == len(header) > 1 and "\t" not in head[at] else []
    lines = enumerate(chain(head[at + 1 :], rest), at + 2)
    rows = ((number, _spaced_cells(line, len(header), aligned)) for number, line in lines)
    return RawTable(header, rows, "line", numbered=header[0] == "1")


def _spaced_cells(line: str, width: int, starts: Sequence[int]) -> list[str]:
    if width == 1 or line.lstrip().startswith("#"):
        return [line.strip()]
    if len(wide := _WIDE_GAP.split(line.strip())) == width:
        return wide
    if starts and all(line[start - 2 : start].strip() == "" for start in starts[1:]):
        return [line[a:b].strip() for a, b in pairwise([0, *starts[1:], len(line)])]
    words = _words(line)
    return wide if "\t" in line and len(words) != width else words


def _words(line: str) -> list[str]:
    """The words of a line. A quoted text is one word, and so is a date with its time of day."""
    return [word.strip('"') for word in _WORD.findall(line)]
