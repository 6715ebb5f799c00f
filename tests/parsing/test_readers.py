import subprocess
import sys

SCAN = """
import sys
from crawlhouse.parsing.reading import ReadOptions
from crawlhouse.parsing.scan import scan
found = scan("https://example.org/", b"<html><title>Home</title>", {}, "bot", options=ReadOptions(text=False))
print(found.document.title)
print(*sys.modules)
"""


def test_scanning_a_page_imports_neither_the_content_model_nor_another_formats_reader():
    title, *modules = subprocess.check_output([sys.executable, "-c", SCAN], text=True).split()
    assert title == "Home"
    assert not {"numpy", "crawlhouse.parsing.html.blocks", "crawlhouse.parsing.files.office"} & set(modules)
