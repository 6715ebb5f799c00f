-- Takes found_urls, shorter_paths, stale_framesets and state_urls. Gives new_urls, the batch's delta of that table.
CREATE TABLE new_urls AS
WITH changed AS NOT MATERIALIZED (
    FROM shorter_paths UNION ALL BY NAME FROM found_urls ANTI JOIN shorter_paths USING (url_key)
),
with_framesets AS (
    FROM changed
    UNION ALL BY NAME
    SELECT * EXCLUDE (crawl, version)
    FROM state_urls SEMI JOIN (FROM stale_framesets ANTI JOIN changed USING (url_key)) USING (url_key)
),
marked AS (SELECT *, state = 'fetched' AND url_key IN (SELECT url_key FROM stale_framesets) AS is_requeued FROM with_framesets)
SELECT * EXCLUDE (is_requeued) REPLACE (
    CASE WHEN is_requeued THEN 'queued' ELSE state END AS state,
    CASE WHEN is_requeued THEN 'a change to its frames' ELSE reason END AS reason
)
FROM marked;
