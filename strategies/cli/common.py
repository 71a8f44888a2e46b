"""Options and output that the commands share."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

import click

import strategies
from strategies.cli import streams
from strategies.cli.flags import ByZone
from strategies.errors import InputError
from strategies.files import check_writable
from strategies.report.document import clean
from strategies.result import Result
from strategies.scenario import keys, units

Callback = Callable[..., None]
FORMATS = ("table", "json", "csv", "markdown")


def options(*decorators: Callable[[Callback], Callback]) -> Callable[[Callback], Callback]:
    """Several click options as one decorator."""

    def apply(callback: Callback) -> Callback:
        for decorator in reversed(decorators):
            callback = decorator(callback)
        return callback

    return apply


def overrides(settings: Iterable[str]) -> dict[str, object]:
    """`KEY=VALUE` pairs. A value is TOML if it parses, else text; an empty one removes the key."""
    found: dict[str, object] = {}
    for setting in settings:
        key, equals, text = (part.strip() for part in setting.partition("="))
        if not equals or not key:
            raise InputError(f"--set {setting}: write it as KEY=VALUE, such as repair.mttr=8h")
        found[key] = text if key == "name" else keys.typed_value(text)
    return found


override_options = options(
    click.option(
        "--set",
        "settings",
        multiple=True,
        metavar="KEY=VALUE",
        help="Override a key, as in repair.mttr=8h. An empty value removes it.",
    ),
    click.option("--model", type=click.Choice(["paper", "refined"]), help="Override the model."),
)


def takes_scenario(callback: Callback) -> Callback:
    """Add SCENARIO, --set and --model, and pass on the loaded scenario."""

    @click.argument("source", metavar="SCENARIO")
    @override_options
    @wraps(callback)
    def load(source: str, settings: tuple[str, ...], model: str | None, **rest: Any) -> None:
        protect([source], *(rest.get(name) for name in ("out", "data", "ledger")))
        scenario = strategies.load_scenario(source, overrides(settings), model=model)
        try:
            callback(scenario, **rest)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None

    return load


design_options = options(
    click.option("--block-gpus", type=int, help="GPUs in a block, spares included."),
    click.option("--spare-gpus", type=int, help="Spare GPUs in a block."),
    click.option(
        "--reserved-blocks",
        type=ByZone(),
        help="Blocks of each zone that the job leaves, as 32 or as 32,32,22.",
    ),
    click.option("--group-gpus", type=int, help="One of the scenario's placement group sizes."),
)
degraded_option = click.option(
    "--degraded-gpus", type=int, help="GPUs that a block may run without, in place of spares."
)
solver_option = click.option(
    "--solver",
    type=click.Choice(["sparse", "closed-form"]),
    help="How the distribution of blocks down is found.  [default: sparse]",
)


seed_option = click.option("--seed", default=0, show_default=True, help="The random seed.")
workers_option = click.option(
    "--workers", type=click.IntRange(1, 4096), help="Threads to use.  [default: one for each core]"
)


class _Quantity(click.ParamType[float]):
    """A number read by one of the parsers in `units`."""

    def __init__(self, name: str, parse: Callable[[object], float]) -> None:
        self.name, self.parse = name, parse

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        try:
            return self.parse(value)
        except InputError as error:
            self.fail(f"{value}: {error}", param, ctx)


DURATION = _Quantity("duration", units.parse_duration)
AMOUNT = _Quantity("number", units.parse_amount)
POWER = _Quantity("power", units.parse_power)

choose_option = click.option(
    "--choose",
    type=click.Choice(["expected", "p5", "regret"]),
    help="Choose by expected goodput, its 5th percentile, or the least worst-case regret.",
)
robust_options = options(
    choose_option,
    click.option(
        "--resize", is_flag=True, default=None, help="Size the job after the rates are known."
    ),
    click.option(
        "--samples",
        type=int,
        help="Samples of the uncertain inputs.  [default: 8192; fewer for slow repairs]",
    ),
    click.option("--seed", type=int, help="The seed of those samples.  [default: 0]"),
)


def given(**values: Any) -> dict[str, Any]:
    """The options that were set, so that the function's own defaults serve for the rest."""
    return {name: value for name, value in values.items() if value is not None}


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None] | None]:
    """A callback that moves a bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting (the first run compiles)", total=None)
        yield lambda what, done, total: bar.update(
            task, description=what, completed=done, total=total
        )


def _figure_path(ctx: click.Context, param: click.Parameter, path: str | None) -> str | None:
    if path is not None:
        from strategies.report.present import figure_format

        figure_format(path)
    return path


def output_options(*formats: str) -> Callable[[Callback], Callback]:
    return options(
        click.option(
            "--format",
            type=click.Choice([*FORMATS, *formats]),
            default="table",
            help="How to print the result.  [default: table]",
        ),
        click.option(
            "--out", metavar="FIGURE", callback=_figure_path, help="Draw to a PNG, SVG or PDF file."
        ),
    )


def protect(inputs: Iterable[str | None], *outputs: str | None) -> None:
    """Check destinations before any work, and never let one be an input or another output."""
    taken = {Path(path).resolve() for path in inputs if path}
    for path in filter(None, outputs):
        check_writable(path)
        if Path(path).resolve() in taken:
            raise InputError(f"{path}: this file is already in use here; choose another name")
        taken.add(Path(path).resolve())


def tell(message: str) -> None:
    """Say something that is not part of the result."""
    click.echo(clean(message), err=True)


def emit(result: Result, format: str, out: str | None = None) -> None:
    """Draw the result if asked, and print it, with its warnings on standard error."""
    from strategies.report.present import describe, formatted, plot

    if out:
        plot(result, out)
    width = min(shutil.get_terminal_size().columns, 110) if sys.stdout.isatty() else None
    is_a_page = format == "markdown"  # A page is passed on, so its warnings must go with it.
    text = formatted(result, format, width=width, warnings=is_a_page, can_show=streams.can_show)
    click.echo(text, nl=False)
    document = describe(result)
    for note in document.notes if format in ("csv", "json") else ():
        tell(f"Note: {note}")
    for warning in document.warnings:
        tell(f"Warning: {warning}")
    if out:
        tell(f"Wrote {out}")
