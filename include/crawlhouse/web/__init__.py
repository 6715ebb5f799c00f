"""Talking to web servers: HTTP, politeness, and the WARC files that keep their responses."""
