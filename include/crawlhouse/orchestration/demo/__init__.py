"""`crawlhouse demo`: a small web, and a crawl of it by a real scheduler."""
