"""The webmetrics report: a study of one crawl's web, as a single HTML file."""

from crawlhouse.report.page import render_report

__all__ = ["render_report"]
