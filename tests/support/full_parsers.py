"""The user's function in the kept lake with every feature. The lake holds a hash of this file, so do not edit it."""


def lengths(page):
    yield {"letters": len(page.text), "is_html": page.html is not None}
