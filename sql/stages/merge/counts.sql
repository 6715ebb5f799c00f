-- Takes out_fetches, out_changes, `duplicates`, found_urls and `known`. Gives the counts for the batch's row in `batches`.
-- still_missing is for the quality gate alone.
WITH were_missing AS (SELECT url_key FROM known WHERE gave_no_page(state, reason))
FROM (
    SELECT
        count(*) AS requests,
        count(*) FILTER (kind = 'page' AND state <> 'fetched' AND outcome <> 'render_postponed') AS errors,
        count(*) FILTER (kind = 'page' AND state <> 'fetched' AND outcome <> 'render_postponed' AND url_key IN (FROM were_missing)) AS still_missing,
        count(*) FILTER (kind = 'asset' AND NOT is_browser_only) AS asset_requests,
        coalesce(sum(bytes), 0)::BIGINT AS bytes,
        count(DISTINCT host) AS hosts
    FROM out_fetches
), (
    SELECT
        count(*) FILTER (change = 'added') AS added,
        count(*) FILTER (change = 'changed') AS changed,
        count(*) FILTER (change = 'removed') AS removed
    FROM out_changes
),
(SELECT count(*) AS duplicates FROM duplicates SEMI JOIN out_changes USING (url)),
(SELECT count(*) AS discovered FROM found_urls ANTI JOIN known USING (host_key, url_key));
