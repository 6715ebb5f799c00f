-- Takes one crawl's tables and `keyed_urls`, `assets` and state_urls. Gives one row: what the crawl has published and
-- queued of $url, whose keys are $host_key and $url_key. A URL that was only an asset or a policy file has no `state`.
WITH url AS (SELECT * EXCLUDE (crawl) FROM keyed_urls WHERE host_key = $host_key AND url_key = $url_key),
hops AS (SELECT hops FROM state_urls WHERE host_key = $host_key AND url_key = $url_key),
last_change AS MATERIALIZED (
    SELECT arg_max(change, batch) AS change, arg_max(reason, batch) AS change_reason, arg_max_null(document_id, batch) AS id
    FROM changes WHERE url = $url
),
page AS (
    SELECT title, headline, author, batch, duplicate_of, duplicate_kind, extract_error, is_shell, rendered
    FROM documents SEMI JOIN last_change USING (id)
    WHERE url = $url
),
requests AS MATERIALIZED (FROM fetches WHERE url = $url),
last_fetch AS (
    SELECT fetched_at, outcome, status, error, redirect_to, content_type, rendered AS was_run, refused_requests,
        kind AS asked_as, batch IN (SELECT batch FROM batches WHERE kind = 'import') AS is_imported,
        arg_max(left_out, fetched_at) OVER () AS left_out
    FROM requests WHERE kind <> 'asset'
    ORDER BY kind IN ('robots', 'tdmrep'), fetched_at DESC
    LIMIT 1
),
last_asset AS (
    SELECT arg_max({page_url: page_url, redirect_to: redirect_to, is_stored: warc_filename IS NOT NULL, fetched_at: fetched_at, outcome: outcome, status: status, error: error}, fetched_at) AS asset
    FROM requests WHERE kind = 'asset'
),
kept_asset AS (SELECT assets AS kept_asset FROM assets WHERE url = $url),
referrer AS (SELECT arg_min(source, fetched_at) AS referrer FROM links WHERE target = $url),
redirect AS (SELECT arg_min(url, fetched_at) AS redirected_from FROM fetches WHERE redirect_to = $url)
FROM last_change, last_asset, referrer, redirect
LEFT JOIN url ON true
LEFT JOIN hops ON true
LEFT JOIN kept_asset ON true
LEFT JOIN page ON true
LEFT JOIN last_fetch ON true;
