from pathlib import Path

from crawlhouse.cli.reference import pages

DOCS = Path(__file__).parents[2] / "docs"


def test_the_reference_pages_are_up_to_date():
    stale = [name for name, text in pages().items() if (DOCS / name).read_text(encoding="utf-8") != text]
    assert not stale, "Renew them with `make docs`, which runs `python -m crawlhouse.cli.reference`."
