"""From a file to a `Ledger`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from strategies.errors import InputError
from strategies.files import PathLike
from strategies.ledger import plausibility
from strategies.ledger.assembly import assemble
from strategies.ledger.faults import Faults, read_faults
from strategies.ledger.inventory import read_inventory
from strategies.ledger.options import Options, gather, in_python
from strategies.ledger.preview import Preview, preview_of
from strategies.ledger.records import Ledger
from strategies.ledger.tables import open_ledger
from strategies.ledger.times.clock import Clock, years_of
from strategies.ledger.times.durations import unit_seconds
from strategies.ledger.window import window_of

EXAMPLE = Path(__file__).with_name("synthetic_example.csv")

_Pairs = Sequence[tuple[str, str]] | Mapping[str, str | Sequence[str]]


def read_ledger(
    path: PathLike,
    *,
    units: int | None = None,
    racks: int | None = None,
    inventory: PathLike | None = None,
    start: str | float | None = None,
    end: str | float | None = None,
    layout: str | None = None,
    columns: Mapping[str, str | int | Sequence[str | int]] | None = None,
    stage_columns: Sequence[str] = (),
    stages: Mapping[str, str] | None = None,
    ignore_columns: Sequence[str] = (),
    where: _Pairs = (),
    skip: _Pairs = (),
    skip_rows: Sequence[int | str] = (),
    skip_unreadable: bool = False,
    states: Mapping[str, str] | None = None,
    before_first_up: str | None = None,
    unit_lists: str | None = None,
    no_header: bool = False,
    sheet: str | None = None,
    records: str | None = None,
    timezone: str | None = None,
    time_unit: str | None = None,
    duration_unit: str | None = None,
    date_order: str | None = None,
    repeated_hour: str | None = None,
    decimal: str | None = None,
    options: PathLike | None = None,
) -> Ledger:
    """Read failure records. The file is never changed.

    The layout and the columns are chosen from their titles and values together, so most files need
    only `units`, `start` and `end`. docs/ledgers.md has an example for each kind of source.

    Parameters
    ----------
    path : path
        CSV, TSV, xlsx or JSON; Slurm's events or log; Kubernetes' node events; a Prometheus range
        result; or `"example"` for the bundled synthetic ledger.
    units : int, optional
        The size of the fleet, with the units that never failed. It is needed unless `inventory` or
        Slurm's host lists give it.
    racks : int, optional
        The number of racks. It is needed if a row names a rack and no unit.
    inventory : path, optional
        A table of all units, optionally with each one's rack and time in service.
    start, end : str or float, optional
        The window, which stops just before `end`: dates, or numbers in the ledger's own unit. By
        default, the first and last times in the records.
    layout : {"outages", "events", "states", "lives", "failures"}, optional
        What a row is: an outage; the start or end of one; a unit's state from then on; a time in
        service; or a failure with no repair time.
    columns : mapping, optional
        The column for any of `unit`, `start`, `end`, `duration`, `time`, `event`, `state`, `rack`,
        `cause` and `planned`: its title, a nested key such as `labels.node`, or its number from 1.
        A list joins columns into one unit or one time.
    stage_columns : sequence of str, optional
        Columns of times within a repair, between which `fit` gives quantiles.
    stages : mapping, optional
        What a column or a state says of a repair, where its name does not. A column of times or
        an event is `part-ordered`, `part-arrived`, `work-started` or `work-finished`. A column of
        durations or a state is `parts`, `waiting`, `hands-on` or `tests`. `none` is no stage.
    ignore_columns : sequence of str, optional
        Columns to leave unread, whatever their titles suggest.
    where : mapping or sequence of pairs, optional
        Keep only the rows with one of these values in each of these columns.
    skip : mapping or sequence of pairs, optional
        Leave out the rows with any of these values in these columns.
    skip_rows : sequence of int or str, optional
        Rows to leave out, numbered as in the error messages: `[7, "1-3"]`.
    skip_unreadable : bool
        Leave out and count the rows whose times cannot be used, instead of refusing them.
    states : mapping, optional
        The meaning of values in the column of states or events: `down` (or `failed`), `up`,
        `planned`, `ignore`, or `open` for an outage that has not ended. The key `"*"` stands for
        every other value, and `""` for a blank or a missing key.
    before_first_up : {"down", "up", "absent"}, optional
        What a unit was before its first event, if that is a return.
    unit_lists : {"expand", "keep"}, optional
        Whether a cell such as `a1, b2` lists several units or names one.
    no_header : bool
        The first row is data, and the columns go by their numbers.
    sheet : str, optional
        The sheet of a workbook.
    records : str, optional
        The key of the list that holds the records, in JSON that has several.
    timezone : str, optional
        The zone of times with no offset or with an abbreviation, such as `Europe/Berlin`. By
        default, times with no offset are UTC.
    time_unit, duration_unit : str, optional
        What plain numbers count in times and in durations: `us`, `ms`, `s`, `min`, `h` or `d`.
    date_order : {"day-first", "month-first", "year-first"}, optional
        For dates such as 01/02/03.
    repeated_hour : {"first", "second"}, optional
        For times in the hour when the clocks go back.
    decimal : {"point", "comma"}, optional
        For numbers such as 1,234.
    options : path, optional
        A TOML file of these arguments, as `sparing fit --save-options` writes it. Those that are
        given here override it.

    Returns
    -------
    Ledger
        The outages, for `fit` and `replay`. Read its `warnings` before trusting either.

    Raises
    ------
    InputError
        If the file cannot be read, or could be read in two ways that give different answers. The
        message names the row or column, and the argument that settles the doubt.

    Examples
    --------
    >>> import pathlib, strategies, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "events.csv")
    ...     _ = path.write_text("hour,site,box,code\\n10,A,1,7\\n14,A,1,0\\n30,B,1,7\\n32,B,1,0")
    ...     ledger = strategies.read_ledger(
    ...         path, units=4, start=0, end=100, time_unit="h",
    ...         columns={"time": "hour", "unit": ["site", "box"], "event": "code"},
    ...         states={"0": "up", "*": "down"},
    ...     )
    >>> [(fault.unit, fault.hours) for fault in ledger.preview.faults]
    [('A/1', 4.0), ('B/1', 2.0)]
    >>> strategies.fit(ledger).mtbf_h
    197.0
    """
    arguments = {name: value for name, value in locals().items() if name not in ("path", "options")}
    try:
        return read(path, gather(options, **arguments))
    except InputError as error:
        raise InputError(in_python(str(error))) from None


def read(path: PathLike, options: Options) -> Ledger:
    """`read_ledger` for the command line, whose messages name only flags."""
    return _finished(_begun(path, options))


def preview(path: PathLike, options: Options) -> Preview:
    """The first faults, even if the window or the fleet is still in question."""
    draft = _begun(path, options)
    try:
        ledger = _finished(draft)
    except InputError as question:
        shown = preview_of(draft.name, draft.faults, draft.clock)
        return replace(shown, warnings=(*shown.warnings, f"Still to settle: {question}."))
    assert ledger.preview is not None
    return ledger.preview


@dataclass(frozen=True, slots=True)
class _Draft:
    """A ledger whose rows are read, but not yet set against a window and a fleet."""

    path: PathLike
    name: str
    faults: Faults
    clock: Clock
    options: Options


def _begun(path: PathLike, options: Options) -> _Draft:
    file, name, notes = Path(path), str(path), []
    if name == "example" and not file.is_file():
        file, name = EXAMPLE, "example (synthetic)"
        options = replace(
            options,
            units=options.units or (None if options.inventory else 288),
            racks=options.racks or 16,
            start=options.start or "2025-01-01",
            end=options.end or "2026-01-01",
        )
        notes.append("This ledger is synthetic: invented to show the commands, not measured.")
    with _blaming(path, file):
        if options.duration_unit:
            unit_seconds(options.duration_unit)
        clock = Clock(
            zone_name=options.timezone,
            unit=options.time_unit,
            date_order=options.date_order,
            repeated_hour=options.repeated_hour,
            decimal=options.decimal,
            lenient=options.skip_unreadable,
            years=years_of(options.start, options.end),
        )
        faults = read_faults(open_ledger(file, options), clock, options)
    if options.where or options.skip:
        flag = "--where" if options.where else "--skip"
        faults.notes.append(f"{flag} leaves out rows, but no units of the fleet.")
    if False in clock.forms and options.timezone is None:
        faults.notes.append(
            "Times have no offset and are taken as UTC; --timezone allows for clock changes."
        )
    if faults.layout == "failures":
        faults.notes.append(
            "The record has no repair times, so the time in repair counts as up. If a column "
            "holds them, name it with --end-column or --duration-column."
        )
    faults.notes[:0] = notes
    return _Draft(path, name, faults, clock, options)


def _finished(draft: _Draft) -> Ledger:
    faults, clock, options = draft.faults, draft.clock, draft.options
    with _blaming(draft.path, Path(draft.path)):
        bounds = window_of(faults, clock, options)
        faults.warnings += plausibility.check_first_returns(faults, bounds[0], options)
    stock = None
    if options.inventory is not None:
        with _blaming(options.inventory, Path(options.inventory)):
            stock = read_inventory(Path(options.inventory), clock, options)
    with _blaming(draft.path, Path(draft.path)):
        ledger = assemble(draft.name, faults, stock, clock, bounds, options)
        faults.warnings += plausibility.doubts(ledger, faults, options)
    shown = replace(preview_of(draft.name, faults, clock), skipped=ledger.reading.skipped)
    return replace(ledger, warnings=shown.warnings, preview=shown)


@contextmanager
def _blaming(name: PathLike, path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {str(error).removeprefix(f'{path}: ')}") from None
