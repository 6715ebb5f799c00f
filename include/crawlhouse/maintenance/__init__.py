"""Keeps a crawl's part of the lake small and quick, and erases from it."""
