-- Takes found_urls, shorter_paths, stale_framesets, `verdicts` and state_urls. Gives new_urls, the batch's delta of that
-- table. Two kinds of URL are queued again at once: a stale frameset, and one that gave no page until now, to which a
-- live page has moved. Otherwise a redirect that is reversed would lose the page at both URLs.
CREATE TABLE new_urls AS
WITH changed AS NOT MATERIALIZED (
    FROM shorter_paths UNION ALL BY NAME FROM found_urls ANTI JOIN shorter_paths USING (url_key)
),
moved_to AS (
    FROM (SELECT key_of(redirect_to) AS url_key FROM verdicts WHERE change = 'removed' AND change_reason = 'moved')
    ANTI JOIN verdicts USING (url_key)
),
wanted AS (FROM moved_to UNION SELECT url_key FROM stale_framesets),
urls AS (
    FROM changed
    UNION ALL BY NAME
    SELECT * EXCLUDE (crawl, version) FROM state_urls SEMI JOIN (FROM wanted ANTI JOIN changed USING (url_key)) USING (url_key)
),
marked AS (
    SELECT *, CASE
        WHEN state = 'fetched' AND url_key IN (SELECT url_key FROM stale_framesets) THEN 'a change to its frames'
        WHEN gave_no_page(state, reason) AND url_key IN (FROM moved_to) THEN 'a page moved to it'
    END AS requeued_for
    FROM urls
)
SELECT * EXCLUDE (requeued_for) REPLACE (
    if(requeued_for IS NULL, state, 'queued') AS state, coalesce(requeued_for, reason) AS reason
)
FROM marked;
