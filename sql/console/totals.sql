-- Takes one crawl's state and `batches`. Gives one row of totals. The rate is that of the last batch to fetch.
WITH frontier AS (
    SELECT
        count(*) FILTER (capped_by IS NULL) AS queued, count(*) FILTER (capped_by IS NOT NULL) AS capped
    FROM (SELECT state, held, capped_by FROM limited_urls UNION ALL SELECT state, held, capped_by FROM limited_assets WHERE capped_by IS DISTINCT FROM 'fetch.assets')
    WHERE state = 'queued' AND held IS NULL
),
work AS (
    SELECT
        count(*) AS batches, max(committed_at) AS last_batch_at,
        coalesce(sum(added - removed), 0)::BIGINT AS pages,
        coalesce(sum(errors), 0)::BIGINT AS errors, sum(errors) / nullif(sum(requests), 0) AS error_share,
        coalesce(sum(duplicates), 0)::BIGINT AS duplicates,
        sum(duplicates) / nullif(sum(documents), 0) AS duplicate_share,
        arg_max(requests / nullif(list_max([t.seconds FOR t IN tasks IF t.stage = 'fetch']), 0), batch) AS rate
    FROM batches
)
FROM frontier, work, (SELECT count(*) AS hosts FROM state_hosts);
