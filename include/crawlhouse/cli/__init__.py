"""The `crawlhouse` command."""
