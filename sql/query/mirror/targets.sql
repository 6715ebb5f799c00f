-- Takes the published tables. Gives the table `targets`: each URL that is a live page, an asset or a redirect, once.
-- A page's links can change while its text does not, which makes no version. `newer` is then the body with those links.
CREATE TABLE targets AS
WITH live AS (
    SELECT
        url, batch, seed, title, format, content_type, charset, rendered, warc_filename, warc_record_offset, warc_record_length
    FROM pages
),
relinked AS (
    SELECT url, arg_max([f.warc_filename, f.warc_record_offset::VARCHAR, f.warc_record_length::VARCHAR], f.batch) AS newer
    FROM fetches f JOIN live USING (url)
    WHERE f.links_changed AND f.batch > live.batch AND f.kind = 'page' AND f.outcome = 'ok' AND f.left_out IS NULL
        AND f.warc_filename IS NOT NULL AND live.format = 'html' AND f.content_type = live.content_type
    GROUP BY url
),
-- A failure that may pass says nothing of a URL, and neither does a redirect to itself, which only sets a cookie.
answers AS (
    SELECT url, kind, fetched_at, outcome, redirect_to, content_type, warc_filename, warc_record_offset, warc_record_length
    FROM fetches ANTI JOIN live USING (url)
    WHERE method IS NULL AND (
        outcome = 'redirect' AND redirect_to IS DISTINCT FROM url AND kind IN ('page', 'asset', 'link')
        OR kind = 'asset' AND outcome = 'ok' AND warc_filename IS NOT NULL
        OR kind IN ('page', 'link') AND (outcome = 'ok' OR status IN (404, 410))
    )
),
latest AS (
    FROM answers QUALIFY row_number() OVER (PARTITION BY url, kind = 'asset' ORDER BY fetched_at DESC) = 1
),
others AS (
    FROM latest
    WHERE kind = 'asset' OR outcome = 'redirect'
    QUALIFY row_number() OVER (PARTITION BY url ORDER BY fetched_at DESC) = 1
),
everything AS (
    SELECT 'page' AS role, * EXCLUDE (batch) FROM live LEFT JOIN relinked USING (url)
    UNION ALL BY NAME
    SELECT if(outcome = 'ok', 'asset', 'redirect') AS role, * EXCLUDE (kind, fetched_at, outcome) FROM others
)
FROM everything WHERE NOT is_purged(url);
