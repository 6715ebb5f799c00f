"""Writes a crawl as a site to browse offline. Start at `writer.py`.

Parser processes import `rewriting.py`, so this file imports nothing.
"""
