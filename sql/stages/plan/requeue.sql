-- Takes new_urls, state_urls, and due_pages with their keys. Gives new_urls with those queued again, for $reason.
CREATE OR REPLACE TABLE new_urls AS
WITH urls AS (
    FROM new_urls
    UNION ALL BY NAME
    SELECT * EXCLUDE (version) FROM state_urls SEMI JOIN due_pages USING (url_key) ANTI JOIN new_urls USING (url_key)
),
marked AS (SELECT *, state = 'fetched' AND held IS NULL AND url_key IN (FROM due_pages) AS is_due FROM urls)
SELECT * EXCLUDE (is_due) REPLACE (if(is_due, 'queued', state) AS state, if(is_due, $reason::VARCHAR, reason) AS reason)
FROM marked;
