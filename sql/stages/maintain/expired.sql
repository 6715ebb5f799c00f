-- Takes `fetches`, `pages`, asset_uses and the state. Gives each WARC file with bodies from before $before that
-- are not current: their offsets and lengths, and whether they are all that the file holds. A page's redirect is
-- current until the URL gives a page or another redirect. An asset's last body and last redirect are current while a
-- live page needs it. A rendered page's data is not in the state, and goes by the page that asked for it.
WITH last_answers AS (
    SELECT arg_max({outcome: outcome, warc_filename: warc_filename, warc_record_offset: warc_record_offset}, fetched_at) AS answer
    FROM fetches SEMI JOIN (SELECT url FROM fetches WHERE outcome = 'redirect') USING (url)
    WHERE kind = 'page' AND outcome IN ('ok', 'not_modified', 'redirect')
    GROUP BY url
),
current_assets AS (
    SELECT warc_filename, warc_record_offset
    FROM (SELECT *, key_of(url) AS url_key FROM fetches WHERE kind = 'asset' AND warc_filename IS NOT NULL)
    LEFT JOIN (SELECT url_key, true AS is_known FROM state_assets) USING (url_key)
    WHERE url_key IN (SELECT url_key FROM asset_uses)
        OR is_known IS NULL AND key_of(page_url) IN (SELECT url_key FROM state_history WHERE live)
    QUALIFY row_number() OVER (PARTITION BY url_key, outcome, if(is_known, NULL, page_url) ORDER BY fetched_at DESC) = 1
),
current_bodies AS (
    FROM current_assets
    UNION
    SELECT answer.warc_filename, answer.warc_record_offset FROM last_answers WHERE answer.outcome = 'redirect'
    UNION
    SELECT warc_filename, warc_record_offset FROM pages
    UNION
    SELECT body.warc_filename, body.warc_record_offset FROM state_history WHERE live
    UNION
    SELECT held_body.warc_filename, held_body.warc_record_offset FROM state_history WHERE live AND held_body IS NOT NULL
),
bodies AS (
    SELECT
        warc_filename, [warc_record_offset, warc_record_length] AS record,
        epoch(fetched_at) < $before AND current_bodies.warc_filename IS NULL AS is_expired
    FROM fetches LEFT JOIN current_bodies USING (warc_filename, warc_record_offset)
    WHERE warc_filename IS NOT NULL
)
SELECT warc_filename, list(record) FILTER (is_expired) AS records, bool_and(is_expired) AS is_whole
FROM bodies
GROUP BY warc_filename HAVING bool_or(is_expired);
