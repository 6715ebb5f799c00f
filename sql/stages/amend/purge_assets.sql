-- Takes `stored`, the state's assets, asset_heirs and is_purged. Gives the rows to keep.
SELECT stored.* REPLACE (if(is_purged(page_url), heir, page_url) AS page_url)
FROM stored LEFT JOIN asset_heirs heirs USING (url)
WHERE NOT is_purged(stored.url) AND (heirs.url IS NULL OR heir IS NOT NULL);
