-- Takes visited_history, duplicate_status_changed, stale_framesets, `observations`, `learned` and history_by_key.
-- Gives new_history, the delta of that table for the batch that publishes into $partition.
CREATE TABLE new_history AS
WITH unvisited AS (
    FROM (SELECT host_key, url_key FROM duplicate_status_changed UNION SELECT host_key, url_key FROM stale_framesets)
    ANTI JOIN visited_history USING (url_key)
),
history AS (
    FROM visited_history
    UNION ALL BY NAME
    SELECT * EXCLUDE (crawl, version) FROM history_by_key(unvisited)
)
SELECT history.* REPLACE (
    -- Without a valid hash, a stale frameset is read whole at its next visit. With none, what differs is the site's change.
    CASE
        WHEN stale.url_key IS NULL THEN history.body_hash WHEN NOT stale.is_edited THEN body_digest(history.body_hash)
    END AS body_hash,
    if(status.url_key IS NULL, history.partition, $partition) AS partition,
    if(status.url_key IS NULL, history.duplicate_of, status.duplicate_of) AS duplicate_of,
    if(status.url_key IS NULL, history.duplicate_kind, status.duplicate_kind) AS duplicate_kind,
    coalesce(observations.began, history.observed_at) AS observed_at,
    if(observations.led, observations.began, history.led_at) AS led_at,
    coalesce(learned.evidence::FLOAT[], history.evidence) AS evidence,
    coalesce(learned.change_rate, history.change_rate) AS change_rate,
    coalesce(learned.probes, history.probes) AS probes,
    coalesce(learned.lastmod_hits, history.lastmod_hits) AS lastmod_hits,
    coalesce(learned.lastmod_errors, history.lastmod_errors) AS lastmod_errors
)
FROM history
LEFT JOIN stale_framesets stale ON stale.url_key = history.url_key
LEFT JOIN duplicate_status_changed status ON status.url_key = history.url_key
LEFT JOIN observations ON observations.url_key = history.url_key
LEFT JOIN learned ON learned.url_key = history.url_key;
