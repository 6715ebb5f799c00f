"""The last step in reading a PDF, an office file or PostScript: from its text and properties to its content."""

import re
from datetime import datetime

from crawlhouse.parsing.content import Content, ReadOptions
from crawlhouse.parsing.links import LinkCollector
from crawlhouse.parsing.strings import clean, one_line
from crawlhouse.parsing.text_reader import add_written_urls, title_in

_LONGEST_TITLE = 500
# What programs put in when the author gave no title.
_NO_TITLE = re.compile(
    r"untitled(?: document)?|powerpoint presentation|slide 1|microsoft (?:word|powerpoint) - .*"
    r"|.*\.(?:docx?|pptx?|xlsx?|rtf|pdf|e?ps|dvi|tex|indd|qxd)",
    re.IGNORECASE,
)


def content_of(
    text: str, stated_title: str, created_at: datetime | None, collector: LinkCollector, options: ReadOptions
) -> Content:
    """Adds the URLs written in `text` to the links in `collector`."""
    text = clean(text).strip()
    add_written_urls(text, collector)
    title = one_line(stated_title, _LONGEST_TITLE)
    return Content(
        text=text if options.text else "",
        title=title if title and not _NO_TITLE.fullmatch(title) else title_in(text),
        published_at=created_at,
        links=collector.links,
    )
