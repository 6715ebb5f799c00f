-- Takes `seeds` and `targets`. Gives the URLs of the seeds, and of the earlier seeds that still have live pages.
SELECT url FROM seeds UNION SELECT seed FROM targets WHERE seed IS NOT NULL ORDER BY url;
