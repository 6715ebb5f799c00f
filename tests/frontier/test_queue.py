from hypothesis import given
from hypothesis import strategies as st

from crawlhouse.frontier.queue import PriorityQueue
from crawlhouse.frontier.visit import QueuedUrl

STEPS = st.lists(
    st.tuples(st.sampled_from(["put", "put", "discard", "first"]), st.integers(0, 9), st.integers(0, 3)), min_size=20
)


@given(STEPS)
def test_the_first_is_the_best_however_ranks_have_changed(steps):
    queue, waiting = PriorityQueue(lambda queued: (queued.cash,)), {}
    for step, number, cash in steps:
        url = f"http://example.org/{number}"
        if step == "put":
            waiting.setdefault(url, QueuedUrl(url, url)).cash = cash
            queue.put(waiting[url])
        elif step == "discard":
            waiting.pop(url, None)
            queue.discard(url)
        else:
            assert queue.first() is min(waiting.values(), key=lambda each: (each.cash, each.url), default=None)
        assert len(queue) == len(waiting)
