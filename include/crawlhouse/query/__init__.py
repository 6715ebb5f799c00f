"""Read-only questions about a crawl, from the command line or the console: why, search, preview, export, report."""
