"""Reads HTML pages. Start reading at `reader`."""
