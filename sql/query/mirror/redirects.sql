-- Takes `targets`. Gives where each redirect leads. One with no target has had it purged.
SELECT url, redirect_to FROM targets WHERE role = 'redirect' AND redirect_to IS NOT NULL ORDER BY url;
