-- Takes `revisitable`. Gives up to $limit hubs and as many other pages, of those that show something of their rate.
WITH drawn AS (
    SELECT unnest(min(url_key, $limit)) AS url_key
    FROM revisitable WHERE evidence IS NOT NULL OR modified_at IS NOT NULL AND host_hits > 0
    GROUP BY is_hub
)
FROM revisitable SEMI JOIN drawn USING (url_key);
