-- Takes new_urls, state_urls, `pages` and the function render_mode. Gives new_urls with the pages queued again that
-- were stored empty, and whose host is now rendered. Otherwise they would stay empty until a revisit.
CREATE OR REPLACE TABLE new_urls AS
WITH shells AS MATERIALIZED (
    SELECT key_of(url) AS url_key FROM (SELECT url, host FROM pages WHERE is_shell AND rendered IS NOT TRUE)
    WHERE render_mode(host) <> 'never'
),
urls AS (
    FROM new_urls
    UNION ALL BY NAME
    SELECT * EXCLUDE (version) FROM state_urls SEMI JOIN shells USING (url_key) ANTI JOIN new_urls USING (url_key)
),
marked AS (SELECT *, state = 'fetched' AND held IS NULL AND url_key IN (FROM shells) AS is_due FROM urls)
SELECT * EXCLUDE (is_due) REPLACE (
    if(is_due, 'queued', state) AS state, if(is_due, 'rendering was turned on', reason) AS reason
)
FROM marked;
