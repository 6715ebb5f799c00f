"""A site's policy files (robots.txt, tdmrep.json), and the delay between requests to a host."""
