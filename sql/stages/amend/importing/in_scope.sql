-- Takes `captures`, `known`, found_originals, `roots` (the seeds and where they redirect to) and the functions
-- skip_reason, seed_of and unwanted. Gives `scoped`: the captures, with the reasons to leave one out that do not depend
-- on its depth. Also gives `origins`: those with a page in scope and, with $keeps_assets, all the others.
CREATE TABLE scoped AS
WITH resolved AS (
    SELECT captures.* EXCLUDE (names) REPLACE (
        found.warc_filename AS warc_filename, found.warc_record_offset AS warc_record_offset,
        found.warc_record_length AS warc_record_length, coalesce(captures.body_hash, found.body_hash) AS body_hash
    )
    FROM captures LEFT JOIN found_originals found USING (file, start)
),
placed AS (
    SELECT
        resolved.*, roots.url IS NOT NULL AS is_root,
        CASE WHEN is_revisit AND body_hash IS NULL THEN 'a revisit whose original is in neither the files nor the lake' END AS lack,
        coalesce(policy_kind(resolved.url), if(known.kind IN ('sitemap', 'feed'), known.kind, 'page')) AS kind,
        seed_of(resolved.url, coalesce(roots.seed, if(held IS NULL, known.seed, NULL))) AS seed
    FROM resolved LEFT JOIN known USING (url_key) LEFT JOIN roots ON roots.url = resolved.url
)
SELECT * EXCLUDE (lack) REPLACE (
    coalesce(
        reason,
        CASE WHEN policy_kind(url) IS NULL THEN skip_reason(url, kind, (kind = 'page' AND NOT is_root)::BIGINT, 0, seed) END,
        CASE WHEN kind = 'page' AND outcome = 'ok' THEN unwanted(content_type) END,
        lack
    ) AS reason,
    coalesce(asset_reason, lack) AS asset_reason
)
FROM placed;

CREATE TABLE origins AS
SELECT origin_of(url) AS origin, bool_or(coalesce(reason IN ($known, $older), true)) AS has_pages
FROM scoped WHERE policy_kind(url) IS NULL GROUP BY ALL HAVING has_pages OR $keeps_assets;

DROP TABLE captures;
