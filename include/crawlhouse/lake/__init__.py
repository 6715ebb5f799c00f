"""The lake: stores, the commit log, the crawl's state, views, the word index and the change feed."""
