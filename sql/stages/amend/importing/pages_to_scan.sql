-- Takes `allowed`, state_history and state_page_assets. Gives one capture for each different body or redirect of a page
-- that goes in. With $keeps_assets it also gives those of live pages that went in while assets were not kept.
WITH lacking_assets AS (SELECT url_key FROM state_history ANTI JOIN state_page_assets USING (url_key) WHERE live AND $keeps_assets)
FROM allowed
WHERE policy_kind(url) IS NULL AND outcome IN ('ok', 'redirect') AND (NOT is_revisit OR body_hash IS NOT NULL)
    AND (reason IS NULL OR reason = $known AND url_key IN (FROM lacking_assets))
QUALIFY row_number() OVER (PARTITION BY url_key, head_hash, body_hash) = 1
ORDER BY file, start;
