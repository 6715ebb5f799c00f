"""Rates, lastmods, policies and the budget, as functions."""

from dataclasses import fields

import numpy as np
import pytest

from crawlhouse.config.definition import RevisitSettings
from crawlhouse.config.seeds.table import parse_seeds
from crawlhouse.stages.revisit.history import LastmodHistory, VisitHistory, after_new_lastmod, after_visit, is_trusted
from crawlhouse.stages.revisit.pages import Pages
from crawlhouse.stages.revisit.rates import DAY, HOUR, RATES, typical_rate, with_visit
from crawlhouse.stages.revisit.scheduler import Account, schedule

NOW = 1000 * DAY
UNKNOWN = np.zeros((1, len(RATES)), np.float32)
PLAIN = {
    **dict.fromkeys(["host_key", "listing_key", "probes", "host_hits", "host_errors"], 0),
    **dict.fromkeys(["recheck_after", "listed_at", "modified_at", "dated_at", "moves", "quiet"], np.nan),
    "is_hub": False,
    "is_waiting": False,
    "importance": 1,
    "min_interval": HOUR / 2,
    "max_interval": 90 * DAY,
}


def seen(days, outcomes):
    evidence = UNKNOWN
    for outcome in outcomes:
        evidence = with_visit(evidence, np.array([days]), np.array([outcome == "x"]))
    return evidence[0]


HOURLY, WEEKLY, STATIC = seen(1 / 24, "xx-" * 6), seen(2, "x---" * 6), seen(90, "----")


def page(evidence=WEEKLY, days=10, **others):
    return PLAIN | {"evidence": evidence, "visited_at": NOW - days * DAY} | others


def table(rows):
    return Pages(url_key=np.arange(len(rows)), **{name: np.array([row[name] for row in rows]) for name in rows[0]})


def chosen(rows, **settings):
    pages = table(rows)
    visits, _ = schedule([pages], pages, RevisitSettings(**settings), Account(NOW - DAY), NOW)
    return sorted(visits["url_key"].tolist())


def test_a_rate_allows_for_changes_missed_between_visits():
    assert typical_rate(seen(10, "xxxx-" * 12)[None])[0] == pytest.approx(-np.log(0.2) / 10, rel=0.15)


def test_a_page_that_comes_to_life_is_noticed():
    evidence = STATIC[None]
    for _ in range(6):
        evidence = with_visit(evidence, np.array([1.0]), np.array([True]))
    assert typical_rate(evidence)[0] > 0.5


def test_a_page_with_no_history_takes_after_its_host():
    lively, still = (
        [page(UNKNOWN[0], 5, host_key=h), *[page(e, 0, host_key=h)] * 80] for h, e in enumerate([HOURLY, STATIC])
    )
    assert chosen(lively + still) == [0]


@pytest.mark.parametrize(("policy", "best"), [("uniform", 2), ("proportional", 0), ("optimal", 1)])
def test_each_policy_has_its_own_favourite(policy, best):
    assert chosen([page(HOURLY), page(WEEKLY), page(STATIC, 20)], policy=policy, budget=1) == [best]


def test_importance_and_intervals_count():
    assert chosen([page(), page(importance=2)], budget=1) == [1]
    assert chosen([page(), page(HOURLY, max_interval=9 * DAY)], budget=1) == [1]
    assert chosen([page(min_interval=11 * DAY), page(is_waiting=True), page()], budget=3) == [2]


def test_a_page_in_doubt_is_probed_at_most_six_times():
    doubtful = seen(7, "xx")
    assert chosen([page(), page(doubtful, 2, probes=5)], budget=1) == [1]
    assert chosen([page(), page(doubtful, 2, probes=6)], budget=1) == [0]


def test_a_url_that_gave_no_page_waits_its_own_time():
    assert chosen([page(HOURLY, days, recheck_after=7 * DAY) for days in (6, 8)]) == [1]


def test_a_budget_holds_however_often_the_scheduler_runs():
    pages, account, spent = table([page()] * 50), Account(NOW), 0
    for hour in np.repeat(np.arange(1, 49), 2):
        visits, account = schedule(
            [pages], pages, RevisitSettings(budget=10, policy="uniform"), account, NOW + hour * HOUR
        )
        spent += len(visits)
    assert spent == 20
    assert chosen([page(days=100)], budget=0) == []


def test_a_day_of_budget_is_kept_for_visits_that_are_worth_the_price():
    pages = table([page(days=days) for days in (20, 9, 8, 7, 6, 5)])

    def spent(days_saved):
        account = Account(NOW - days_saved * DAY, price=10)
        return schedule([pages], pages, RevisitSettings(budget=3, policy="uniform"), account, NOW)[0][
            "url_key"
        ].tolist()

    assert (spent(1), spent(2)) == ([0], [0, 1, 2])


def test_pages_fetched_together_reach_their_greatest_interval_apart_and_never_late():
    def duties(days):
        pages = table([page(UNKNOWN[0], days)] * 62)
        visits, _ = schedule([pages], pages, RevisitSettings(budget=100), Account(NOW - DAY), NOW)
        return np.count_nonzero(visits["lateness"])

    assert [duties(days) for days in (62, 76, 90)] == [0, 30, 62]


def test_the_best_are_chosen_across_chunks():
    pages = table([page(days=days) for days in (5, 9, 1, 7, 8, 2, 3, 6, 4)])
    chunks = [Pages(*(getattr(pages, field.name)[n : n + 2] for field in fields(Pages))) for n in range(0, 9, 2)]
    visits, _ = schedule(chunks, pages, RevisitSettings(budget=2, policy="uniform"), Account(NOW - DAY), NOW)
    assert sorted(visits["url_key"]) == [1, 4]


def test_only_an_honest_lastmod_brings_a_visit_forward_or_saves_one():
    listed = {"listing_key": 9, "listed_at": NOW - HOUR, "dated_at": NOW - HOUR, "moves": 3, "quiet": 21 * DAY}
    edited, untouched = page(STATIC, 1, modified_at=NOW - 2 * HOUR), page(WEEKLY, 20, modified_at=NOW - 30 * DAY)
    assert chosen([row | listed | {"host_hits": 9} for row in (edited, untouched)]) == [0]
    assert chosen([row | listed | {"host_hits": 9, "host_errors": 5} for row in (edited, untouched)]) == [1]


def test_lastmods_that_are_always_now_or_never_move_prove_nothing():
    record = VisitHistory(np.zeros(3), UNKNOWN.repeat(3, axis=0), *np.zeros((3, 3)))
    truth = -1
    for day, outcome in enumerate("xx-x-xx-x", start=1):
        now = day * DAY
        truth = now - HOUR if outcome == "x" else truth
        at = np.full(3, now)
        record = after_visit(record, at, np.full(3, outcome == "x"), np.array([truth, now, -1]), at)
    assert is_trusted(record.lastmod_hits, record.lastmod_errors).tolist() == [True, False, False]


def test_a_bare_date_means_up_to_its_end_and_no_lastmod_is_in_the_future():
    lastmods, nothing = np.array([NOW - 3 * DAY, NOW + 5, NOW - 5]), np.full(3, np.nan)
    dates = after_new_lastmod(LastmodHistory(*[nothing] * 4), lastmods, np.full(3, NOW), nothing)
    assert dates.modified_at.tolist() == [NOW - 2 * DAY, NOW, NOW - 5]


def test_intervals_that_cross_are_refused():
    with pytest.raises(ValueError, match="should not be longer"):
        RevisitSettings(min_interval="2d", max_interval="1d")
    seeds = parse_seeds(b"url,Min interval,max_interval\na.org,1h,2d\nb.org,2d,1h\nc.org,,0\n", "seeds.csv")
    assert [(seed.min_interval, seed.max_interval) for seed in seeds.seeds] == [(HOUR, 2 * DAY)]
    assert [row.line for row in seeds.rejected] == [3, 4]
