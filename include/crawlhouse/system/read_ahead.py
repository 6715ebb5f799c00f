"""Maps on threads, in order, with only a few results waiting in memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from crawlhouse.system.hardware import cores

Item = TypeVar("Item")
Result = TypeVar("Result")


def read_ahead(
    work: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Iterator[tuple[Item, Future[Result]]]:
    """Each item with its work, which may not be done yet. `Executor.map` would start them all at once."""
    ahead: deque[tuple[Item, Future[Result]]] = deque()
    with ThreadPoolExecutor(workers, "read-ahead") as threads:
        for item in items:
            ahead.append((item, threads.submit(work, item)))
            if len(ahead) > 4 * workers:
                yield ahead.popleft()
        yield from ahead


def in_order(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """As `map`, on enough threads to keep a parser process on each core busy."""
    return (future.result() for _, future in read_ahead(work, items, cores() + 1))
