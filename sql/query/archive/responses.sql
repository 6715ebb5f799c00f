-- The requests whose answers an archive replays, in the order in which their records are stored.
-- A POST is left out, as its answer would be replayed to a GET. So is a redirect to the URL itself, which only set a
-- cookie or a route, and would send a replay round in a circle. A redirect with no target has had it purged.
-- A script's redirect from one route is left out too, as it would be replayed for all the routes of its app.
-- No file that holds a live page can have expired, but only with $is_latest do the views know which pages are live.
SELECT DISTINCT ON (warc_filename, warc_record_offset, CASE WHEN warc_filename IS NULL THEN (url, fetched_at) END)
    url, epoch(fetched_at) AS fetched_at, status, redirect_to, warc_filename, warc_record_offset, warc_record_length,
    $is_latest AND warc_filename IN (SELECT warc_filename FROM pages) AS is_in_use
FROM fetches
WHERE (warc_filename IS NOT NULL OR outcome = 'redirect' AND (status // 100 = 3 OR url NOT LIKE '%#%')) AND method IS NULL
    AND (outcome <> 'redirect' OR split_part(redirect_to, '#', 1) <> split_part(url, '#', 1))
    AND NOT (is_purged(url) OR is_purged(redirect_to) OR is_purged(page_url))
ORDER BY warc_filename, warc_record_offset, fetched_at;
