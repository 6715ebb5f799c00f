-- Takes the views `hosts` and `batches`. Gives a row of totals for each crawl.
WITH frontier AS (
    SELECT
        crawl, count(*) AS hosts, count(*) FILTER (failing OR status = 'failed') AS failing_hosts, sum(pages)::BIGINT AS pages,
        sum(queued)::BIGINT AS queued, sum(capped)::BIGINT AS capped, sum(failed)::BIGINT AS failed
    FROM hosts GROUP BY crawl
),
work AS (SELECT crawl, count(*) AS batches, max(committed_at) AS last_batch_at FROM batches GROUP BY crawl)
FROM frontier LEFT JOIN work USING (crawl);
