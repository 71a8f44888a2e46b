"""The files in ledgers/, which are invented, with their flags and the answers worked by hand."""

from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parent / "ledgers"
TEN_DAYS = "--units 10 --start 2025-03-01 --end 2025-03-11"
MARCH = "--units 10 --start 2025-03-01 --end 2025-04-01"


class Case(NamedTuple):
    """`asks` is what the question must say with only `flags`, and `answer` then settles it."""

    failures: int
    up_hours: float
    mttr_h: float | None
    flags: str = TEN_DAYS
    asks: str = ""
    answer: str = ""
    warns: str = ""


CASES = {
    "type_before_unit.csv": Case(4, 2360, 10),
    "up_and_down_intervals.csv": Case(2, 2394, 3),
    "monitor_all_resolved.csv": Case(2, 2394, 3),
    "monitor_with_open_row.csv": Case(3, 2388, 6),
    "scheduled_class.csv": Case(1, 2348, 4),
    "names_repeat.csv": Case(
        2, 2380, 10, asks="--unit-column 'System'", answer="--unit-column System --unit-column node"
    ),
    "service_lives.csv": Case(1, 2394, 6, asks="--layout lives", answer="--layout lives"),
    "repeated_polls.csv": Case(1, 2398, 2),
    "end_without_start.csv": Case(1, 2398, 2),
    "far_future_end.csv": Case(
        3,
        2272,
        64,
        "--units 10",
        "2099-12-31 in row 3.*--start and --end",
        "--start 2025-03-01 --end 2025-03-11",
        "One outage holds 94% of the downtime",
    ),
    "slurm_long_dead_node.txt": Case(
        50,
        99 * 181 * 24 - 500,
        10,
        "",
        "--start and --end",
        "--start 2025-01-01 --end 2025-07-01",
        "'n100' is down for 4,344 h",
    ),
    "slurm_states.txt": Case(1, 2385, 15, "--start 2025-03-01 --end 2025-03-11"),
    "offsets.csv": Case(3, 2388, 4),
    "year_first.csv": Case(
        2, 7408, 16, MARCH, "--date-order year-first", "--date-order year-first"
    ),
    "serial_dates.xlsx": Case(2, 2364, 18),
    "empty_formulas.xlsx": Case(2, 2366, 17),
    "long_duration.xlsx": Case(2, 2366, 17),
    "down_time_is_minutes.csv": Case(2, 7436, 2, MARCH),
    "row_without_unit.csv": Case(
        2, 2384, 8, f"{TEN_DAYS} --unit-column cmdb_ci", warns="1 of 3 rows, such as row 3"
    ),
    "kubernetes_events.csv": Case(2, 2394, 3),
    "slurmctld.log": Case(2, 2394, 3),
    "reopened.csv": Case(2, 2400 - 239 / 60, 239 / 120),
    "host_list.txt": Case(5, 2355, 9),
    "health_events.jsonl": Case(2, 2394, 3),
    "coded_events.csv": Case(
        2,
        94,
        3,
        "--units 2 --time-unit us --start 0 --end 1.8e11",
        "'0', '1', '2'.*--state",
        "--state 1=down --state 0=up --state 2=ignore",
    ),
    "spaced_header.tab": Case(
        2,
        194,
        3,
        "--units 2 --time-unit s --start 0 --end 360000",
        "--state 0=down",
        "--state 0=down --state 1=up",
    ),
    "failures_only.csv": Case(2, 2400, None),
    "polls_all_up.csv": Case(0, 240, None, "--units 1"),
}
