"""Reads a typed URL as its crawl does."""

from __future__ import annotations

from crawlhouse.lake.engine import Engine
from crawlhouse.lake.head import stored_definition
from crawlhouse.lake.lake import Crawl
from crawlhouse.lake.purges import Purged
from crawlhouse.lake.state_files import attach_state
from crawlhouse.urls import ALL_PARAMETERS, DEFAULT_PARAMETERS, ParameterRules, key_of, typed_url

_USUAL_PARAMETERS = ParameterRules(routes=True)


def url_in(crawl: Crawl, given: str) -> str:
    """The URL's normal form by the crawl's rules for parameters and routes, unless it is known from before those."""
    head, whole = crawl.log.read(), typed_url(given, ALL_PARAMETERS)
    current = (stored_definition(head.definition).parameter_rules if head.definition else DEFAULT_PARAMETERS).apply(
        whole
    )
    if whole == current:
        return current
    with Engine() as engine:
        attach_state(engine, {crawl: head})
        for url in (whole, _USUAL_PARAMETERS.apply(whole)):
            is_known = engine.count(f"state_urls WHERE url_key = {key_of(url)}")
            if len(url) > len(current) and (
                is_known or url in Purged(each for each in head.purges if each.level == "url")
            ):
                return url
    return current
