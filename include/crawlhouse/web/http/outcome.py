"""The possible outcomes of a request, and the error that carries one."""

from __future__ import annotations

from enum import StrEnum, auto


class Outcome(StrEnum):
    ok = auto()
    not_modified = auto()
    redirect = auto()
    redirect_loop = auto()
    bad_redirect = auto()  # no Location, or one that is no http(s) URL
    client_error = auto()
    rate_limited = auto()
    challenge = auto()  # a firewall's browser check or captcha, whatever its status
    server_error = auto()
    dns = auto()
    refused = auto()
    connection = auto()  # reset, dropped or unreachable
    tls = auto()
    timeout = auto()
    truncated = auto()  # the body ended before its stated end
    bad_response = auto()  # not HTTP
    bad_encoding = auto()  # the body does not decompress
    too_large = auto()
    unwanted_type = auto()
    unreadable = auto()  # the body hung or crashed its parser
    forbidden_address = auto()
    # The server answered, and then:
    render_failed = auto()  # the page ran past a limit, or crashed the browser
    render_incomplete = auto()  # a request that it needs failed
    render_postponed = auto()  # it has to wait for another batch

    @property
    def transient(self) -> bool:
        """Whether the same request may well succeed later."""
        return self in _TRANSIENT


_TRANSIENT = frozenset(
    {
        Outcome.rate_limited,
        Outcome.challenge,
        Outcome.server_error,
        Outcome.dns,
        Outcome.refused,
        Outcome.connection,
        Outcome.timeout,
        Outcome.truncated,
        Outcome.render_incomplete,
        Outcome.render_postponed,
    }
)


class FetchError(Exception):
    """Ends a request with a named outcome."""

    def __init__(self, outcome: Outcome, message: str) -> None:
        super().__init__(message)
        self.outcome = outcome
