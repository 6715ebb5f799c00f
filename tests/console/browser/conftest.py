from console_browser import admin, forget_crawls, person, stored_crawl, viewer  # noqa: F401
