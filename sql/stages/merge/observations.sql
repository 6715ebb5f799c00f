-- Takes `verdicts`, `previous`, staged_visits, `known` and new_urls.
-- Gives `observations`, the visits of a crawl batch that saw a page or a listing as it is, and whether it had changed,
-- which is null if the site's doing cannot be told from an upgrade's.
CREATE TABLE observations AS
WITH reread_links AS (
    SELECT key_of(queued.url) AS source_key, queued.kind, queued.depth, key_of(unnest(targets)) AS url_key
    FROM staged_visits WHERE queued.body_hash IS NOT NULL
),
finds AS MATERIALIZED (
    FROM reread_links SEMI JOIN (FROM new_urls WHERE held IS NULL) USING (url_key) ANTI JOIN known USING (url_key)
),
-- One page gets the credit for a find, or every article with a list of the latest ones would pass for a hub.
finders AS (
    SELECT arg_min(source_key, (depth, source_key)) AS source_key FROM finds GROUP BY url_key
    UNION
    SELECT source_key FROM finds WHERE kind <> 'page' OR depth = 0
)
SELECT
    host_key, url_key, kind, began, previous.observed_at AS observed_before,
    coalesce(change = 'added' OR change = 'changed' AND change_reason IN ('text', 'metadata', 'data'), false) AS is_edited,
    -- A new release may find a link that was there all along.
    source_key IS NOT NULL AND (is_edited OR NOT other_recipe) AS led,
    CASE WHEN is_cause_unknown THEN NULL WHEN led OR is_edited THEN true WHEN source_key IS NULL THEN false END AS changed
FROM verdicts LEFT JOIN previous USING (host_key, url_key) LEFT JOIN finders ON source_key = url_key
WHERE $is_crawl AND outcome IN ('ok', 'not_modified') AND (accepted OR verdicts.body_hash IS NULL);
