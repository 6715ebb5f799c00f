from console_browser import admin, person, stored_crawl, viewer  # noqa: F401
