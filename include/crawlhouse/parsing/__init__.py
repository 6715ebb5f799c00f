"""Parses response bodies into links, text and metadata."""
