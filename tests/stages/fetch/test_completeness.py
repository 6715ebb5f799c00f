import pytest

from crawlhouse.stages.fetch.completeness import FailedRequest, RenderSummary, why_spoilt

OWN = FailedRequest("http://a.test/api/items/17?t=1", "HTTP 500", is_transient=True, is_own=True)
OTHER = FailedRequest("http://ads.test/tag.js", "HTTP 503", is_transient=True, is_own=False)
CLOSED = FailedRequest("http://a.test/count", "robots.txt", is_transient=False, is_own=True)
API = FailedRequest("http://api.test/items", "HTTP 429", is_transient=True, is_own=False, is_data=True)
LAST = 7


def summary(words, *failures):
    return RenderSummary(
        words=words, text_hash=str(words), is_empty=not words, failures=[failure.key for failure in failures]
    )


@pytest.mark.parametrize(
    ("before", "words", "failure", "tries", "is_spoilt"),
    [
        pytest.param(None, 50, OTHER, 0, False, id="a first visit with a dead tracker"),
        pytest.param(None, 50, OWN, 1, True, id="a first visit in an outage is tried again"),
        pytest.param(None, 50, OWN, 2, False, id="and then stored as it is"),
        pytest.param(None, 0, OTHER, LAST, True, id="but never empty"),
        pytest.param(None, 0, CLOSED, 0, False, id="unless its scripts are closed to us"),
        pytest.param(None, 6, API, 3, True, id="an error message in place of another site's data"),
        pytest.param(None, 6, OTHER, 0, False, id="a short page with a dead tracker"),
        pytest.param(summary(50, CLOSED), 6, CLOSED, 0, True, id="a collapse beside an old failure of its own site"),
        pytest.param(summary(50, OTHER), 6, OTHER, 0, False, id="a collapse beside a tracker that was always dead"),
        pytest.param(RenderSummary(words=50), 45, OTHER, 0, False, id="a first rendering with a dead tracker"),
        pytest.param(RenderSummary(words=50), 6, CLOSED, 0, True, id="a first rendering that wipes the page"),
        pytest.param(summary(50), 50, OWN, 0, False, id="the same text"),
        pytest.param(summary(50, OWN), 20, OWN, 0, False, id="a failure that it always had"),
        pytest.param(summary(50), 60, OWN, 5, True, id="a long error message"),
        pytest.param(summary(50), 60, OTHER, 2, True, id="a brief outage elsewhere"),
        pytest.param(summary(50), 60, OTHER, 3, False, id="a tracker that has died"),
        pytest.param(summary(50), 60, CLOSED, 0, False, id="a new counter"),
        pytest.param(summary(50), 20, OTHER, 5, True, id="a long outage elsewhere"),
        pytest.param(summary(50), 20, OTHER, LAST, False, id="that never ends"),
        pytest.param(summary(50), 20, OWN, LAST, True, id="an outage of the site that never ends"),
        pytest.param(summary(50), 0, CLOSED, LAST, True, id="an empty page"),
    ],
)
def test_which_failures_spoil_a_rendering(before, words, failure, tries, is_spoilt):
    assert why_spoilt(summary(words), before, [failure], tries) == (str(failure) if is_spoilt else None)


def test_a_page_that_turns_empty_for_no_known_reason_is_kept_for_days():
    assert why_spoilt(summary(0), summary(50), [], LAST - 1) == "the page has become empty"
    assert why_spoilt(summary(0), summary(50), [], LAST) is None
    assert why_spoilt(summary(3), summary(50), [], 0) is None


def test_a_failure_is_the_same_whatever_its_ids_and_stamps():
    assert FailedRequest("http://a.test/api/items/18?t=2", "HTTP 502", True, True).key == OWN.key
    assert FailedRequest("http://a.test/api/prices/17", "HTTP 500", True, True).key != OWN.key
    assert FailedRequest(OWN.url, "HTTP 403", False, True).key != OWN.key
