import pytest

from crawlhouse.web.parser_tasks import extract_record
from harness import WARM


@pytest.fixture
def extractions(monkeypatch):
    """The URLs of the bodies that `extract` has had parsed."""
    made, call = [], WARM.call

    def counting(function, *arguments):
        result = call(function, *arguments)
        made.extend([result.url] if function is extract_record else [])
        return result

    monkeypatch.setattr(WARM, "call", counting)
    return made
