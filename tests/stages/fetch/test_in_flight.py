from crawlhouse.frontier.visit import QueuedUrl, Visit
from crawlhouse.stages.fetch.in_flight import MAX_ACTIVE_REQUESTS, STALLED_AFTER, InFlight


def filled(connections, count, **state):
    flight = InFlight(connections)
    for n in range(count):
        flight.add(Visit(QueuedUrl(f"http://host{n}.test/", "seed"), 0, **state), now=0)
    return flight


def test_stalled_requests_make_room_up_to_the_limit():
    assert not filled(300, MAX_ACTIVE_REQUESTS).has_room(STALLED_AFTER - 1)
    assert filled(300, 299).has_room(STALLED_AFTER + 1)
    assert not filled(300, 300).has_room(STALLED_AFTER + 1)
    assert not filled(2, 2).has_room(STALLED_AFTER + 1)


def test_a_host_that_is_known_to_be_slow_takes_no_active_place():
    flight = filled(300, MAX_ACTIVE_REQUESTS - 1)
    flight.add(Visit(QueuedUrl("http://slow.test/", "seed"), 0), now=0, will_stall=True)
    assert (flight.has_room(0), len(flight)) == (True, MAX_ACTIVE_REQUESTS)


def test_bodies_that_wait_for_a_parser_make_no_room():
    assert not filled(300, MAX_ACTIVE_REQUESTS, is_answered=True).has_room(STALLED_AFTER + 1)
