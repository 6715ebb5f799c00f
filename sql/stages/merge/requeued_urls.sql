-- Takes changed_urls, stale_framesets, `verdicts` and urls_by_key. Gives requeued_urls.
-- Two kinds of URL are queued again at once: a stale frameset, and one that gave no page until now, to which a live page
-- has moved. Otherwise a redirect that is reversed would lose the page at both URLs.
CREATE OR REPLACE TABLE requeued_urls AS
WITH moved_to AS (
    FROM (
        SELECT key_of(host_of(redirect_to)) AS host_key, key_of(redirect_to) AS url_key
        FROM verdicts WHERE change = 'removed' AND change_reason = 'moved'
    )
    ANTI JOIN verdicts USING (url_key)
),
wanted AS (FROM moved_to UNION SELECT host_key, url_key FROM stale_framesets),
changed AS MATERIALIZED (FROM changed_urls SEMI JOIN wanted USING (url_key)),
unchanged AS (FROM wanted ANTI JOIN changed USING (url_key)),
urls AS (FROM changed UNION ALL BY NAME SELECT * EXCLUDE (crawl, version) FROM urls_by_key(unchanged)),
marked AS (
    SELECT *, CASE
        WHEN state = 'fetched' AND url_key IN (SELECT url_key FROM stale_framesets) THEN 'a change to its frames'
        WHEN gave_no_page(state, reason) AND url_key IN (SELECT url_key FROM moved_to) THEN 'a page moved to it'
    END AS requeued_for
    FROM urls
)
SELECT * EXCLUDE (requeued_for) REPLACE (
    if(requeued_for IS NULL, state, 'queued') AS state, coalesce(requeued_for, reason) AS reason
)
FROM marked;
