"""PageRank of a crawl's pages and hosts: computing it, publishing it, and steering the crawl by it."""
