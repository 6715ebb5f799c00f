"""The limits on documents that unpack or run, and the error for one that cannot be read."""

from crawlhouse.errors import CrawlhouseError

MAX_PAGES = 5_000
MAX_CHARACTERS = 10_000_000
MAX_CELLS = 500_000
MAX_UNPACKED_BYTES = 200_000_000
MAX_PARTS = 10_000


class Unreadable(CrawlhouseError):
    """The document is encrypted, corrupt or past a limit. The message is the reason that its row gets."""


def check_limit(limit: int, amount: int, unit: str) -> None:
    if amount > limit:
        raise Unreadable(f"over the limit of {limit:,} {unit}")
