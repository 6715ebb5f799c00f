-- Takes staged_visits, staged_documents and `verdicts`. Gives the view `edges` of every link and redirect that the
-- batch found, with what its source passes on.
CREATE VIEW edges AS
WITH lists AS (
    SELECT lead.url, began, targets, anchors, link_kinds, nofollow, promises, detours FROM staged_visits WHERE len(targets) > 0
    UNION ALL
    SELECT url, began, targets, anchors, link_kinds, list_resize([]::BOOLEAN[], len(targets), false), [], []
    FROM staged_documents JOIN visits USING (url, warc_record_offset)
    WHERE len(targets) > 0
),
sourced AS (
    SELECT
        lists.*, visits.rowid AS visit, visits.promise AS source_promise, visits.detours AS source_detours,
        cash / greatest(1, len(list_filter(nofollow, lambda no: NOT no))) AS cash
    FROM lists JOIN visits USING (url, began)
),
found AS (
    SELECT
        visit, cash, unnest(targets) AS target, unnest(anchors) AS anchor, unnest(link_kinds) AS link_kind,
        unnest(nofollow) AS nofollow, unnest(range(len(targets))) AS place,
    coalesce(unnest(promises), source_promise) AS promise, coalesce(unnest(detours), source_detours) AS detours
    FROM sourced
)
FROM found WHERE NOT is_purged(target);
