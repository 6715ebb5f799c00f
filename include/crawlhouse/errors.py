"""The errors that crawlhouse explains to its user, without a traceback."""

UPGRADE = "A newer crawlhouse has written to this lake. Upgrade all workers together."


class CrawlhouseError(Exception):
    """Something went wrong, and the message says what."""


class UserError(CrawlhouseError):
    """A mistake in a definition, a seed table, a setting or a command. Trying again will not help."""


class InvalidFields(UserError):
    """Mistakes in named values, which a form shows beside their fields."""

    def __init__(self, messages: dict[str, str]) -> None:
        super().__init__("; ".join(f"{name} {message}" for name, message in messages.items()))
        self.messages = messages


class NoDefinition(UserError):
    """No file defines a crawl of the given name."""


class StoreError(CrawlhouseError):
    """The lake's storage failed. Trying again may help."""


class OutOfMemory(CrawlhouseError):
    """DuckDB needed more memory than it may use."""


class Busy(CrawlhouseError):
    """Another run owns the crawl's open batch."""


class Superseded(CrawlhouseError):
    """A later run or attempt has taken this work over."""


class Quarantined(CrawlhouseError):
    """A batch failed its quality checks, and waits for a person's decision."""

    @classmethod
    def of(cls, crawl: str, batch: int, reason: str) -> "Quarantined":
        return cls(
            f"Batch {batch} of {crawl} is quarantined, and nothing of it was published: {reason}. "
            f"See `crawlhouse batch show {crawl}`, and decide with `crawlhouse batch retry|accept|discard {crawl}`."
        )


def discard_hint(crawl: str) -> str:
    return f"If a batch fails at every try, `crawlhouse batch discard {crawl}` drops it and queues its URLs again."
