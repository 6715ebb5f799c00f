from console_browser import admin, browser, stored_crawl, viewer  # noqa: F401
