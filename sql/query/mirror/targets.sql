-- Takes the published tables and the state. Gives `seeds`, and `targets`: each URL that is a live page, an asset or a
-- redirect, once. They are tables, as the state's files may be compacted away while the mirror is written.
-- A page's links and assets can change while its text does not, which makes no version. `newer` is then the place of
-- the latest body that is known not to have been held back.
CREATE TABLE seeds AS SELECT url FROM state_seeds;

CREATE TABLE targets AS
WITH live AS (
    SELECT
        url, fetched_at, seed, title, format, content_type, charset, rendered,
        warc_filename, warc_record_offset, warc_record_length
    FROM pages
),
accepted AS (
    SELECT url, body.warc_filename AS key, body.warc_record_offset AS start
    FROM state_history
    -- An older row has no held_body, and its `body` may be a sick host's notice.
    WHERE held_body IS NOT NULL OR host_key NOT IN (SELECT host_key FROM state_hosts WHERE sick IS NOT NULL)
),
later AS (
    SELECT url, arg_max([f.warc_filename, f.warc_record_offset::VARCHAR, f.warc_record_length::VARCHAR], f.batch) AS newer
    FROM fetches f JOIN live USING (url) LEFT JOIN accepted USING (url)
    WHERE (f.links_changed OR f.warc_filename = accepted.key AND f.warc_record_offset = accepted.start)
        AND f.fetched_at > live.fetched_at  -- not by batch, as a new duplicate mark makes a version with the old body
        AND f.kind = 'page' AND f.outcome = 'ok' AND f.left_out IS NULL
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
    SELECT 'page' AS role, * EXCLUDE (fetched_at) FROM live LEFT JOIN later USING (url)
    UNION ALL BY NAME
    SELECT if(outcome = 'ok', 'asset', 'redirect') AS role, * EXCLUDE (kind, fetched_at, outcome) FROM others
)
FROM everything WHERE NOT is_purged(url);
