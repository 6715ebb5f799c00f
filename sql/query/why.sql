-- Takes the views. Gives what each crawl knows of $url, whose keys are $host_key and $url_key.
-- A URL that was only ever an asset has no `state`.
WITH url AS (FROM keyed_urls WHERE host_key = $host_key AND url_key = $url_key),
page AS (
    SELECT crawl, title, headline, author, batch, duplicate_of, duplicate_kind, extract_error, is_shell, rendered
    FROM documents SEMI JOIN (
        SELECT crawl, arg_max_null(document_id, batch) AS id FROM changes WHERE url = $url GROUP BY crawl
    ) USING (crawl, id)
    WHERE url = $url
),
last_change AS (
    SELECT crawl, arg_max(change, batch) AS change, arg_max(reason, batch) AS change_reason
    FROM changes WHERE url = $url GROUP BY crawl
),
requests AS MATERIALIZED (FROM fetches WHERE url = $url),
last_fetch AS (
    SELECT crawl, fetched_at, outcome, status, error, redirect_to, content_type, rendered AS was_run, refused_requests,
        arg_max(left_out, fetched_at) OVER (PARTITION BY crawl) AS left_out
    FROM requests WHERE kind <> 'asset'
    QUALIFY row_number() OVER (PARTITION BY crawl ORDER BY fetched_at DESC) = 1
),
last_asset AS (
    SELECT crawl, arg_max({page_url: page_url, redirect_to: redirect_to, is_stored: warc_filename IS NOT NULL, fetched_at: fetched_at, outcome: outcome, status: status, error: error}, fetched_at) AS asset
    FROM requests WHERE kind = 'asset' GROUP BY crawl
),
kept_asset AS (SELECT crawl, assets AS kept_asset FROM assets WHERE url = $url),
referrer AS (SELECT crawl, arg_min(source, fetched_at) AS referrer FROM links WHERE target = $url GROUP BY crawl),
host AS (
    SELECT crawl, last_error AS host_error, to_timestamp(next_allowed) AS host_next_allowed
    FROM state_hosts
    WHERE host_key = $host_key AND (failures > 0 OR len(list_filter(origins, lambda origin: origin.failures > 0)) > 0)
)
FROM url
FULL JOIN last_asset USING (crawl)
FULL JOIN kept_asset USING (crawl)
LEFT JOIN page USING (crawl)
LEFT JOIN last_change USING (crawl)
LEFT JOIN last_fetch USING (crawl)
LEFT JOIN referrer USING (crawl)
LEFT JOIN host USING (crawl);
