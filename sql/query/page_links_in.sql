-- Takes one crawl's `links`, `fetches` and `changes`. Gives up to $limit of the `current_links` to the $targets that
-- lead to $url, each with the redirect that it goes `via`, and their `total`.
-- The view would first work out which links stand for every page. This asks only of the pages that have had such a link.
WITH written AS MATERIALIZED (
    SELECT source, batch, anchor, kind, nofollow, nullif(target, $url) AS via FROM links WHERE list_contains($targets, target)
),
endings AS (
    SELECT url, batch FROM fetches WHERE links_changed AND url IN (SELECT source FROM written)
    UNION ALL
    SELECT url, batch FROM changes WHERE change = 'removed'
)
SELECT source AS url, anchor, kind, nofollow, via, count(*) OVER () AS total
FROM written ANTI JOIN endings ON endings.url = written.source AND endings.batch > written.batch
ORDER BY source, via NULLS FIRST
LIMIT $limit;
