import heapq
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from crawlhouse.urls import site_of
from crawlhouse.web.http.outcome import Outcome
from crawlhouse.web.politeness import delays
from crawlhouse.web.politeness.delays import HostScheduler

HOSTS = st.sampled_from([f"{name}.{site}.org" for name in "abcd" for site in ("one", "two")])
WORK = st.dictionaries(HOSTS, st.lists(st.floats(0, 5), min_size=1, max_size=6), min_size=1)


@given(WORK, st.floats(0, 3), st.integers(1, 3))
def test_every_request_is_made_and_none_too_soon_or_too_many_at_once(work, delay, per_site):
    scheduler, now, flying = HostScheduler(per_site), 0.0, []
    allowed = dict.fromkeys(work, 0.0)
    for host in work:
        scheduler.add(host, 0)
    while flying or scheduler.next_turn() is not None:
        while host := scheduler.take(now):
            assert now >= allowed[host]
            assert host not in [busy for _, busy in flying]
            heapq.heappush(flying, (now + work[host].pop(), host))
            scheduler.add(host, now)  # as when a link to it turns up meanwhile
            assert max(Counter(site_of(busy) for _, busy in flying).values()) <= per_site
        turn = scheduler.next_turn()
        if flying and (turn is None or flying[0][0] <= turn):
            now, host = heapq.heappop(flying)
            allowed[host] = now + delay
            scheduler.release(host)
            if work[host]:
                scheduler.add(host, allowed[host])
        elif turn is not None:
            now = turn
    assert not any(work.values())


def test_trouble_backs_a_host_off_and_a_404_is_no_trouble():
    assert delays.failures_after(3, Outcome.client_error, 404, is_retry=False) == 0
    assert delays.failures_after(3, Outcome.timeout, None, is_retry=False) == 4
    assert delays.failures_after(3, Outcome.server_error, 500, is_retry=True) == 3
    assert [delays.backoff(n) for n in (0, 1, 5, 6, 7, 1000)] == [0, 1, 16, 120, 480, 86400]


def test_a_slow_host_is_asked_more_slowly_up_to_a_minute():
    assert [delays.steady_pause(1, 2, elapsed) for elapsed in (0.1, 4, 100)] == [1, 8, 60]
    assert delays.steady_pause(3600, 2, 100) == 3600
