"""Detects a page that is an empty shell without its scripts."""

from turbohtml import Document

_MOUNT_POINTS = "#root, #app, #__next, #__nuxt, #___gatsby, app-root, [ng-app], [ng-view], [data-reactroot]"
_MAX_WORDS_IN_A_SHELL = 25


def is_empty(tree: Document) -> bool:
    """Whether the page shows nothing without its scripts, or only a few words around the place that they fill."""
    body = tree.find("body")
    words = 0
    for block in body.iter_elements("p") if body else ():  # most pages are settled by their first paragraphs
        words += 0 if block.closest("noscript") else len(block.text.split())
        if words > _MAX_WORDS_IN_A_SHELL:
            return False
    if body is None:
        return False
    notices = sum(len(notice.text.split()) for notice in body.iter_elements("noscript"))
    if notices > 4 * _MAX_WORDS_IN_A_SHELL:  # too long for an "enable JavaScript" notice, so it is content
        return False
    words = len(body.text.split(maxsplit=6 * _MAX_WORDS_IN_A_SHELL)) - notices
    if words <= 0:
        return body.select_one("img:not(noscript *), video, object, embed") is None
    mount = body.select_one(_MOUNT_POINTS)
    return words <= _MAX_WORDS_IN_A_SHELL and mount is not None and len(mount.text.strip()) < 20
