-- Takes the published tables, asset_heirs, and the functions of lake/purges.py. Gives judged_<table>: each row without
-- its mentions of purged URLs, with is_edited if it had any, and is_erased if the whole row must go. Removals stay, for
-- readers who have yet to see them. Also gives purged_records, the places in WARC files that must be blanked.
CREATE VIEW marked_fetches AS
SELECT
    *, [request FOR request IN refused_requests IF NOT is_purged(request.url)] AS kept_requests,
    is_purged(redirect_to) AS loses_target, is_purged(page_url) AS loses_page,
    is_purged(url) OR coalesce(is_orphan, loses_page) AS is_erased
FROM fetches LEFT JOIN (SELECT *, 'asset' AS kind, heir IS NULL AS is_orphan FROM asset_heirs) USING (url, kind);

-- A redirect's record names its target, so it goes with either end.
CREATE VIEW purged_records AS
SELECT warc_filename, warc_record_offset, warc_record_length
FROM marked_fetches WHERE warc_filename IS NOT NULL AND (is_erased OR loses_target);

CREATE VIEW judged_fetches AS
SELECT
    * EXCLUDE (kept_requests, loses_target, loses_page, heir, is_orphan) REPLACE (
        if(loses_page, heir, page_url) AS page_url,
        kept_requests AS refused_requests,
        CASE WHEN kept_requests IS NOT DISTINCT FROM refused_requests THEN error END AS error,
        if(loses_target, NULL, redirect_to) AS redirect_to,
        if(loses_target, NULL, warc_filename) AS warc_filename,
        if(loses_target, NULL, warc_record_offset) AS warc_record_offset,
        if(loses_target, NULL, warc_record_length) AS warc_record_length
    ),
    loses_target OR loses_page OR kept_requests IS DISTINCT FROM refused_requests AS is_edited
FROM marked_fetches;

CREATE VIEW judged_documents AS
SELECT
    * REPLACE (
        CASE WHEN NOT is_purged(canonical) THEN canonical END AS canonical,
        CASE WHEN NOT is_purged(duplicate_of) THEN duplicate_of END AS duplicate_of,
        CASE WHEN NOT is_purged(duplicate_of) THEN duplicate_kind END AS duplicate_kind,
        without_purged_links(markdown) AS markdown,
        without_purged_urls(structured_data) AS structured_data,
        records_without_purged_urls(records) AS records
    )
FROM (
    SELECT
        *, is_purged(url) AS is_erased,
        is_purged(canonical) OR is_purged(duplicate_of) OR markdown IS DISTINCT FROM without_purged_links(markdown)
            OR structured_data IS DISTINCT FROM without_purged_urls(structured_data)
            OR records IS DISTINCT FROM records_without_purged_urls(records) AS is_edited
    FROM documents
);

CREATE VIEW judged_links AS
SELECT *, is_purged(source) OR is_purged(target) AS is_erased, false AS is_edited FROM links;

CREATE VIEW judged_changes AS
SELECT *, change <> 'removed' AND is_purged(url) AS is_erased, false AS is_edited FROM changes;
