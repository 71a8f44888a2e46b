"""The repair pipeline's model against reference values, exact chains and the simulator."""

import itertools

import numpy as np
import pytest
from scipy import stats

import ctmc
from strategies import InputError, evaluate, load_scenario, simulate
from strategies.model.workloads.drained import kept_between_moves
from strategies.search.design import layout_of
from strategies.search.ranking import pick, rank

WHOLE_RACKS = {"block_gpus": 72, "spare_gpus": 0}
WEEKDAYS = "Mon-Fri 08:00-18:00"
STORM = {"share": 0.1, "lasts": "2 d", "factor": 6}


def base(keys=None):
    """The published example with no placement rule."""
    return load_scenario("paper", {"placement": None} | (keys or {}), model="refined")


def design(keys, reserved=22, **strategy):
    return pick(base(keys), **(strategy or WHOLE_RACKS), reserved_blocks=reserved)[0]


def small(trays, racks, keys, zones=1):
    """A site whose racks are blocks of one-GPU trays, and never fail as wholes."""
    cluster = {"zones": zones, "racks_per_zone": racks, "trays_per_rack": trays, "gpus_per_tray": 1}
    plain = {"cluster": cluster, "failures.rack_mtbf": "never", "strategy": [{"block_gpus": trays}]}
    return base(plain | keys)


def log_uniform(rng, low, high):
    return float(low * (high / low) ** rng.random())


# The values in these three tests are from a separate implementation and a separate simulator.
def test_working_hours_give_the_reference_values():
    scenario = base({"repair.mttr": "7 h", "repair.hours": WEEKDAYS})
    given = evaluate(scenario, **WHOLE_RACKS, reserved_blocks=22).design
    assert (given.cett, given.blocking_probability) == pytest.approx((0.541128, 0.224436), abs=1e-6)
    best = pick(scenario, **WHOLE_RACKS)[0]
    assert (best.reserved_blocks, best.cett) == (39, pytest.approx(0.653281, abs=1e-6))


@pytest.mark.parametrize(
    ("crews", "blocked"), [(1, 0.0453589), (2, 0.00486345), (3, 0.00402268), (None, 0.00389662)]
)
def test_hands_on_time_gives_the_reference_values(crews, blocked):
    found = design({"repair.hands_on": "1.5 h", "repair.crews": crews})
    assert found.blocking_probability == pytest.approx(blocked, rel=2e-6)


@pytest.mark.parametrize(
    ("trays", "simulated", "half_width"),
    [(1100, 0.2332, 0.0028), (1200, 0.6540, 0.0015), (1250, 0.6930, 1e-4), (1300, 0.6951, 1e-4)],
)
def test_a_stock_gives_the_simulated_reference_values(trays, simulated, half_width):
    found = design({"repair.stock": {"trays": trays, "lead_time": "4 weeks"}})
    assert found.cett == pytest.approx(simulated, abs=half_width + 5e-4 * simulated)


def test_backorders_are_the_poisson_loss_where_few_blocks_wait():
    # stockpyl's poisson_loss(18, 15). Blocks that are out do not fail, so a site this large, with
    # repairs this quick, keeps the thinning of orders to a few parts in a million.
    keys = {"failures.tray_mtbf": "1e7 h", "repair.mttr": "1 s", "repair.stock.trays": 18}
    scenario = small(1, 50_000, keys | {"repair.stock.lead_time": "150 h"}, zones=20)
    repair = pick(scenario, reserved_blocks=5)[0].repair
    assert repair.mean_backorders == pytest.approx(0.5176095282584724, rel=2e-5)
    assert repair.mean_on_order == pytest.approx(15, rel=2e-5)
    assert repair.empty_shelf_probability == pytest.approx(stats.poisson.sf(17, 15), rel=2e-5)


@pytest.mark.parametrize(
    "neutral",
    [
        {"repair.hands_on": "24 h"},
        {"repair.hours": "24x7"},
        {"repair.stock": {"trays": 1_000_000, "lead_time": "4 weeks"}},
        {"repair.stock": {"trays": 0, "lead_time": "4 weeks", "share": 0}},
        {"maintenance": {"racks": 0, "lasts": "4 h"}},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "others", [{}, {"repair.crews": 15}, {"failures.storm": STORM}], ids=["plain", "crews", "storm"]
)
def test_a_key_at_its_neutral_value_changes_no_number(neutral, others):
    before, after = (rank(base(others | keys), solver="closed-form")[0] for keys in ({}, neutral))
    for old, new in zip(before, after, strict=True):
        assert (new.label, new.reserved_blocks) == (old.label, old.reserved_blocks)
        assert new.cett == pytest.approx(old.cett, rel=1e-9)


def weekly_blocking(turn, is_out, zones, blocks, reserved):
    """The share of the week in which some zone is short, from one block's chain on and off duty."""
    turns = [(turn(True), 10), (turn(False), 14)] * 4 + [(turn(True), 10), (turn(False), 62)]
    week = ctmc.periodic_steady_state(turns)
    out = week.at((np.arange(168 * 40) + 0.5) / 40) @ [is_out(state) for state in week.states]
    return 1 - np.mean(stats.binom.cdf(reserved, blocks, out) ** zones)


@pytest.mark.parametrize("discipline", ["batch", "single", "independent"])
def test_working_hours_with_spare_trays_equal_the_blocks_own_periodic_chain(discipline):
    trays, spares, rate, work_h, tests_h = 6, 2, 1 / 400, 3, 9

    def turn(on_duty):
        """A state is the failed trays, and how many of their visits are in tests."""
        moves = []
        for failed in range(spares + 2):
            out = failed > spares
            visits = failed if discipline == "independent" and not out else min(failed, 1)
            for tested in range(visits + 1):
                state, left = (failed, tested), 0 if out or discipline == "batch" else failed - 1
                if not out:
                    after = (failed + 1, 0 if failed == spares else tested)
                    moves.append((state, after, (trays - failed) * rate))
                if on_duty and visits > tested:
                    moves.append((state, (failed, tested + 1), (visits - tested) / work_h))
                if tested:
                    moves.append((state, (left, tested - 1), tested / tests_h))
        return ctmc.Chain(moves)

    repair = {"mttr": "12 h", "hands_on": "3 h", "hours": WEEKDAYS, "discipline": discipline}
    keys = {"failures.tray_mtbf": "400 h", "repair": repair}
    scenario = small(trays, 40, keys | {"strategy": [{"block_gpus": 6, "spare_gpus": 2}]}, zones=3)
    exact = weekly_blocking(turn, lambda state: state[0] > spares, 3, 40, 3)
    assert 0.01 < exact < 0.5
    found = pick(scenario, reserved_blocks=3)[0]
    assert found.blocking_probability == pytest.approx(exact, rel=1e-4)


@pytest.mark.parametrize(
    ("crews", "work_h", "tests_h"), [(1, 2, 0), (3, 12, 0), (1, 2, 6), (4, 2, 6), (3, 12, 6)]
)
def test_crews_that_go_home_are_close_to_the_zones_exact_periodic_chain(crews, work_h, tests_h):
    blocks, zones, rate = 20, 8, 1 / 400

    def turn(on_duty):
        moves = []
        for queued, tested in itertools.product(
            range(blocks + 1), range(blocks + 1 if tests_h else 1)
        ):
            state, up = (queued, tested), blocks - queued - tested
            if up > 0:
                moves.append((state, (queued + 1, tested), up * rate))
            if up >= 0 and queued and on_duty:
                moves.append(
                    (state, (queued - 1, tested + bool(tests_h)), min(queued, crews) / work_h)
                )
            if up >= 0 and tested:
                moves.append((state, (queued, tested - 1), tested / tests_h))
        return ctmc.Chain(moves)

    week = ctmc.periodic_steady_state(
        [(turn(True), 10), (turn(False), 14)] * 4 + [(turn(True), 10), (turn(False), 62)]
    )
    queued, tested = np.array(week.states).T
    repair = {"mttr": f"{work_h + tests_h} h", "hands_on": f"{work_h} h", "crews": crews}
    keys = {"failures.tray_mtbf": "400 h", "repair": repair, "repair.hours": WEEKDAYS}
    found = pick(small(1, blocks, keys, zones), reserved_blocks=6)[0]
    covered = week.at((np.arange(168 * 8) + 0.5) / 8) @ (queued + tested <= 6)
    error = 1e-3 if tests_h else 5e-5  # The model is exact only if there are no tests.
    assert found.blocking_probability == pytest.approx(1 - np.mean(covered**zones), abs=error)
    tickets_per_h = rate * week.mean @ (blocks - queued - tested)
    assert found.repair.total_h == pytest.approx(
        week.mean @ (queued + tested) / tickets_per_h, rel=0.001
    )


def test_drained_racks_are_a_hypergeometric_share_of_those_that_are_down():
    racks, drained, reserved, chance = 30, 4, 7, 24 / (24 + 300)
    keys = {"failures.tray_mtbf": "300 h", "maintenance": {"racks": drained, "lasts": "1 d"}}
    found = pick(small(1, racks, keys, zones=2), reserved_blocks=reserved)[0]
    covered = stats.binom.cdf(reserved - drained, racks - drained, chance)
    assert found.blocking_probability == pytest.approx(1 - covered**2, rel=1e-9)
    assert found.cett + sum(found.losses.values()) == pytest.approx(1)


@pytest.mark.parametrize("window_h", [0.3, 1.07, 5.5])
def test_the_work_kept_between_moves_equals_its_integral(window_h):
    costs = layout_of(design({"recovery.checkpoint_save": "3 min"})).zone.inputs.checkpoints
    period_h, save_h, rate = 0.5, 0.05, 0.8

    def saved(left_h):
        """The mean work that a spell saves if it starts this long before the move's save."""
        whole, rest_h = divmod(left_h, period_h + save_h)
        ends_h = (period_h + save_h) * np.arange(1, whole + 1)
        at_move = min(rest_h, period_h) * np.exp(-rate * (left_h + save_h))
        return period_h * np.exp(-rate * ends_h).sum() + at_move

    starts_h = (np.arange(20_000) + 0.5) / 20_000 * window_h
    expected = saved(window_h) + rate * window_h * np.mean([saved(h) for h in starts_h])
    found = kept_between_moves(costs, *(np.array([x]) for x in (period_h, rate, window_h)))
    assert found.item() == pytest.approx(expected, rel=1e-4)


def test_the_moves_rescue_no_more_than_an_elastic_job_would_have_lost():
    keys = {"recovery.scheme": "elastic", "recovery.least_share": 0.5, "placement.group_gpus": 576}
    keys |= {"recovery.checkpoint_period": "8 h", "maintenance": {"racks": 2, "lasts": "1 h"}}
    run = simulate(base(keys), **WHOLE_RACKS, reserved_blocks=8, hours=2e4)
    assert run.analytic_cett == pytest.approx(run.cett, rel=0.05)
    assert evaluate(base(keys), **WHOLE_RACKS, reserved_blocks=8).warnings


def drawn_site(rng):
    """A small site with every part of the pipeline, and the keys of one more crew, tray or hour."""
    trays, racks, zones = (int(rng.choice(n)) for n in ([4, 8, 18], [12, 40, 100], [1, 2, 4]))
    mtbf_h, mttr_h = trays * log_uniform(rng, 300, 3000), log_uniform(rng, 4, 48)
    work_h, lead_h = mttr_h * log_uniform(rng, 0.05, 1), log_uniform(rng, 100, 1000)
    tickets = racks * trays / mtbf_h
    crews, held = int(tickets * work_h * log_uniform(rng, 2, 6)) + 1, zones * tickets * lead_h
    held = int(held + rng.uniform(-1, 2) * held**0.5)
    discipline = str(rng.choice(["batch", "single", "independent"]))
    keys = {
        "failures.tray_mtbf": f"{mtbf_h} h",
        "failures.storm": STORM if rng.random() < 0.5 else None,
        "repair": {"mttr": f"{mttr_h} h", "hands_on": f"{work_h} h", "discipline": discipline},
        "repair.hours": WEEKDAYS,
        "repair.crews": crews,
        "repair.stock": {"trays": held, "lead_time": f"{lead_h} h"},
        "strategy": [{"block_gpus": trays, "spare_gpus": int(rng.integers(3))}],
    }
    return small(trays, racks, keys, zones), [
        {"repair.crews": crews + 1},
        {"repair.stock.trays": held + 1 + held // 50},
        {"repair.hours": str(rng.choice(["Mon-Fri 7-19", "Mon-Sat 08:00-18:00", "24x7"]))},
    ]


@pytest.mark.parametrize("seed", range(20))
def test_more_stock_crews_or_hours_never_lower_a_synchronous_jobs_goodput(seed):
    scenario, improvements = drawn_site(np.random.default_rng(seed))
    before = pick(scenario)[0]
    assert before.cett + sum(before.losses.values()) == pytest.approx(1)
    for keys in improvements:
        after = pick(load_scenario(scenario, keys), reserved_blocks=before.reserved_blocks)[0]
        assert after.goodput_gpus >= before.goodput_gpus * (1 - 1e-9), keys


@pytest.mark.parametrize(("spare_gpus", "reserved"), [(0, 50), (8, 3)])
def test_everything_at_once_is_within_two_percent_of_the_simulator(spare_gpus, reserved):
    scenario = base(
        {
            "cluster.zones": 2,
            "failures.storm": STORM,
            "repair": {"mttr": "12 h", "hands_on": "1.5 h", "hours": WEEKDAYS, "crews": 4},
            "repair.stock": {"trays": 480, "lead_time": "2 weeks"},
            "maintenance": {"racks": 2, "lasts": "12 h"},
        }
    )
    choice = {"block_gpus": 72, "spare_gpus": spare_gpus, "reserved_blocks": reserved}
    run, found = simulate(scenario, **choice, hours=3e6), pick(scenario, **choice)[0]
    assert run.cett_interval[1] / run.cett < 1.005
    assert 0.02 < found.blocking_probability < 0.3
    assert found.cett == pytest.approx(run.cett, rel=0.02)


@pytest.mark.parametrize("automatic", [None, {"share": 0.4, "mttr": "30 min"}])
def test_a_block_that_is_out_waits_for_the_part_of_an_earlier_failure(automatic):
    stock = {"trays": 0, "lead_time": "100 h", "share": 0.3}
    keys = {"failures.tray_mtbf": "6000 h", "strategy": [{"block_gpus": 8, "spare_gpus": 1}]}
    repair = {"mttr": "2 h", "stock": stock, "automatic": automatic}
    scenario = small(8, 200, keys | {"repair": repair}, zones=2)
    run = simulate(scenario, reserved_blocks=1, hours=1e6)
    blocked = pick(scenario, reserved_blocks=1)[0].losses["blocked"]
    assert blocked == pytest.approx(run.losses["blocked"], rel=0.1)


def test_late_parts_leave_the_crews_fewer_visits():
    repair = {"mttr": "24 h", "hands_on": "4 h", "hours": WEEKDAYS, "crews": 2}
    keys = {"repair": repair | {"stock": {"trays": 0, "lead_time": "8 weeks"}}}
    keys |= {"failures.tray_mtbf": "30000 h", "strategy": [{"block_gpus": 18, "spare_gpus": 2}]}
    run = simulate(small(18, 200, keys, zones=2), reserved_blocks=34, hours=1e6)
    assert run.design.crew_utilisation == pytest.approx(run.crew_utilisation, rel=0.1)
    assert run.design.repair.part_h == pytest.approx(run.repair.part_h, rel=0.1)


@pytest.mark.parametrize(
    ("keys", "reserved", "cause"),
    [
        ({"repair.stock": {"trays": 1100, "lead_time": "4 weeks"}}, 22, "late_parts"),
        ({"repair.stock": {"trays": 1270, "lead_time": "4 weeks"}}, 15, "strained_pipeline"),
        ({"repair.stock": {"trays": 1270, "lead_time": "4 weeks"}}, 22, None),
        ({"repair.mttr": "7 h", "repair.hours": WEEKDAYS}, 22, None),
    ],
)
def test_an_approximation_warns_where_the_job_is_often_blocked(keys, reserved, cause):
    result = evaluate(base(keys), **WHOLE_RACKS, reserved_blocks=reserved)
    warned = [finding.cause for finding in result.findings if finding.severity == "warning"]
    assert warned == [cause] * bool(cause)
    assert all("sparing simulate" in warning for warning in result.warnings)


@pytest.mark.parametrize(
    ("keys", "remedy"),
    [
        ({"repair.hands_on": "30 h"}, "repair.mttr"),
        ({"repair.hours": "office hours"}, "Mon-Fri 08:00-18:00"),
        ({"repair.hours": "Mon-Fri 8-12, 1-5"}, '"1-5" is ambiguous'),
        ({"repair.hours": "Mon-Fri 08:30-05:30"}, "ambiguous"),
        ({"repair.hours": "optimal"}, "list the hours"),
        ({"repair.hours": WEEKDAYS, "model": "paper"}, "refined"),
    ],
)
def test_what_cannot_be_honoured_is_refused_with_the_remedy(keys, remedy):
    with pytest.raises(InputError, match=remedy):
        load_scenario(base(), keys)
