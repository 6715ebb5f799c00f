-- Takes `verdicts` and history_by_host. Gives emptied_pages: those that have lost a record field along with most of
-- their host's, as after a redesign.
-- A field has collapsed if most of the host's pages with such records had it, and it has gone from at least $min_pages and
-- half of the latest that were seen: those of this batch, or twice $min_pages if the batch is smaller.
-- If it has gone from a page that lists several records, that one page counts as $min_pages.
CREATE OR REPLACE TABLE emptied_pages AS
WITH losses AS MATERIALIZED (
    SELECT host_key, url_key, listed_names, unnest(newly_emptied) AS field
    FROM verdicts WHERE change = 'changed'
),
visited AS MATERIALIZED (
    SELECT host_key, url_key, fields_now AS filled_fields, emptied_fields, emptied_at, began AS observed_at
    FROM verdicts SEMI JOIN losses USING (host_key) WHERE was_live AND state = 'fetched' AND removal IS NULL
),
pages AS (
    SELECT *, true AS is_visited FROM visited
    UNION ALL BY NAME
    SELECT host_key, filled_fields, emptied_fields, emptied_at, observed_at, false AS is_visited
    FROM history_by_host(losses) ANTI JOIN visited USING (url_key) WHERE live
),
sightings AS (
    SELECT
        host_key, field, is_visited,
        coalesce(list_contains(emptied_fields, field), false) AS is_lost,
        is_lost OR coalesce(list_contains(filled_fields, field), false) AS had_it,
        if(is_lost, emptied_at, observed_at) AS seen_at
    FROM pages JOIN (SELECT DISTINCT host_key, field FROM losses) USING (host_key)
    WHERE list_contains([split_part(path, '.', 1) FOR path IN list_concat(filled_fields, emptied_fields)], split_part(field, '.', 1))
),
usual AS (
    SELECT host_key, field, greatest(2 * $min_pages, count(*) FILTER (had_it AND is_visited)) AS latest
    FROM sightings GROUP BY host_key, field HAVING 2 * count(*) FILTER (had_it) >= count(*)
),
recent AS (
    FROM sightings JOIN usual USING (host_key, field) WHERE had_it
    QUALIFY row_number() OVER (PARTITION BY host_key, field ORDER BY seen_at DESC) <= latest
),
listed AS (SELECT DISTINCT host_key, field, 1 AS least FROM losses WHERE list_contains(listed_names, split_part(field, '.', 1))),
collapses AS (
    SELECT host_key, field FROM recent LEFT JOIN listed USING (host_key, field)
    GROUP BY ALL HAVING count(*) FILTER (is_lost) >= greatest(coalesce(min(least), $min_pages), count(*) / 2)
)
SELECT host_key, url_key, min(field) AS field FROM losses SEMI JOIN collapses USING (host_key, field) GROUP BY ALL;
