-- Takes `pages` and state_seeds. Gives the URLs of the seeds, and of the earlier seeds that still have live pages.
SELECT url FROM state_seeds UNION SELECT seed FROM pages ORDER BY url;
