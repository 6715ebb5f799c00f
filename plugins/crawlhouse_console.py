"""Registers the crawl console with Airflow."""

from crawlhouse.console.plugin import ConsolePlugin

__all__ = ["ConsolePlugin"]
