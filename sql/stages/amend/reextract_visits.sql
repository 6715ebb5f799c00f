-- Takes state_history, state_urls and state_hosts. Gives a visit for the last body read of each live page on the host
-- or the site $place, or of all: the $limit whose keys come next after $after.
-- Without $place, a page that is held back for a field is left alone: a mended selector would find nothing in its old body.
WITH chosen AS (
    SELECT
        host_key, url_key, url, if($place IS NULL OR held_body IS NULL, body_hash, NULL) AS body_hash,
        unnest(if($place IS NULL, body, coalesce(held_body, body)))
    FROM state_history SEMI JOIN (FROM state_hosts WHERE $place::VARCHAR IS NULL OR $place IN (host, site)) USING (host_key)
    WHERE live AND url_key > $after AND ($place IS NOT NULL OR held_body IS NULL OR coalesce(len(emptied_fields), 0) = 0)
    ORDER BY url_key
    LIMIT $limit
)
SELECT
    {url: chosen.url, seed: seed, depth: depth, fresh: false} AS lead, url_key,
    $place IS NOT NULL AS accepts_notices,
    -- A held-back body and a stale frameset have no hash. The body's place tells it from other bodies just as well.
    coalesce(body_hash, md5(concat_ws(' ', warc_filename, warc_record_offset))) AS body_hash,
    chosen.* EXCLUDE (host_key, url_key, url, body_hash)
FROM chosen JOIN state_urls USING (host_key, url_key);
