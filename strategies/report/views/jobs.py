"""The fewest spares for each of several jobs. The figure and the top of the JSON are the last's."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from strategies.report import export
from strategies.report.document import Document
from strategies.report.views import spare_count
from strategies.studies.fewest_spares import Jobs

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def describe(result: Jobs) -> Document:
    first, *rest = map(spare_count.describe, result.jobs)
    later = (part for answer in rest for part in (answer.headline, *answer.blocks))
    return replace(first, blocks=[*first.blocks, *later])


def data(result: Jobs) -> dict[str, Any]:
    return {**export.plain(result.jobs[-1]), "jobs": result.jobs}


def records(result: Jobs) -> list[dict[str, Any]]:
    return [
        {**row, "job_gpus": job.job_gpus} for job in result.jobs for row in spare_count.records(job)
    ]


def draw(result: Jobs) -> Figure:
    return spare_count.draw(result.jobs[-1])
