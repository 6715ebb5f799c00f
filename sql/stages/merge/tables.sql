-- Takes `verdicts`, `visits`, staged_documents, `duplicates`, duplicate_status_changed, reclassified_documents,
-- link_lists, new_urls and state_seeds. Gives out_<table>: the rows that batch $batch of $crawl will publish.
CREATE TABLE out_changes AS
WITH events AS (
    SELECT url, change, if(change_reason = 'text' AND is_data_format(format), 'data', change_reason) AS reason
    FROM verdicts WHERE change IS NOT NULL
    UNION ALL
    SELECT url, 'changed', reason FROM duplicate_status_changed
)
SELECT *, md5(url) AS page_id, CASE WHEN change <> 'removed' THEN md5(concat_ws(' ', $crawl, $batch, url)) END AS document_id
FROM events;

CREATE TABLE sites AS
SELECT host_key, host, site_of(host) AS site FROM (SELECT DISTINCT host_key, host_of(url) AS host FROM visits);

-- The columns that `DocumentRow` declares as `from_merge`. They are gathered first, so that the texts go through one
-- join only. A page's seed and depth are as they stand now that every shard's links are in.
CREATE TABLE versions AS
WITH placed AS (
    SELECT verdicts.* REPLACE (coalesce(new_urls.seed, verdicts.seed) AS seed, coalesce(new_urls.depth, verdicts.depth) AS depth)
    FROM verdicts LEFT JOIN new_urls USING (host_key, url_key)
    WHERE change IN ('added', 'changed')
)
SELECT
    document_id AS id, page_id, url, host, site, seed, coalesce(tags, []) AS tags, depth,
    to_timestamp(began) AS fetched_at, content_type, format, charset, opt_outs, duplicate_of, duplicate_kind,
    warc_filename, warc_record_offset, warc_record_length
FROM placed
JOIN out_changes USING (url)
JOIN sites USING (host_key)
LEFT JOIN duplicates USING (url)
LEFT JOIN (SELECT url AS seed, tags FROM state_seeds) USING (seed);

CREATE VIEW out_documents WITH (DEFER_BINDING) AS
SELECT * REPLACE (
    CASE WHEN NOT is_purged(canonical) THEN canonical END AS canonical, without_purged_links(markdown) AS markdown,
    without_purged_urls(structured_data) AS structured_data, records_without_purged_urls(records) AS records
)
FROM staged_documents JOIN versions USING (url, warc_record_offset)
UNION ALL BY NAME
SELECT stored.* REPLACE (document_id AS id, status.duplicate_of AS duplicate_of, status.duplicate_kind AS duplicate_kind)
FROM reclassified_documents stored JOIN duplicate_status_changed status USING (url) JOIN out_changes USING (url);

CREATE TABLE relinked AS SELECT url AS source, began FROM verdicts WHERE accepted AND links_hash IS NOT NULL;

CREATE VIEW out_links WITH (DEFER_BINDING) AS
WITH links AS (
    SELECT
        source, unnest(targets) AS target, unnest(anchors) AS anchor, unnest(link_kinds) AS kind,
        unnest(nofollow) AS nofollow, to_timestamp(began) AS fetched_at
    FROM link_lists SEMI JOIN relinked USING (source, began)
)
FROM links WHERE NOT is_purged(target);

CREATE VIEW out_fetches WITH (DEFER_BINDING) AS
SELECT
    visits.* REPLACE (
        coalesce(visits.error, verdicts.extract_error) AS error,
        CASE WHEN NOT is_purged(visits.redirect_to) THEN visits.redirect_to END AS redirect_to
    ),
    host, site, to_timestamp(visits.began) AS fetched_at, 1000 * visits.elapsed AS elapsed_ms,
    relinked.source IS NOT NULL AS links_changed
FROM visits
JOIN sites USING (host_key)
LEFT JOIN verdicts ON verdicts.url = visits.url AND verdicts.began = visits.began
LEFT JOIN relinked ON relinked.source = visits.url AND relinked.began = visits.began
WHERE visits.outcome IS NOT NULL;
