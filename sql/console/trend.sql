-- Takes one crawl's `batches`. Gives what is charted of the last 60 that fetched, oldest first.
WITH latest AS (FROM batches WHERE kind = 'crawl' ORDER BY batch DESC LIMIT 60)
SELECT
    batch, added + changed AS pages, discovered, errors, duplicates,
    requests / nullif(list_max([t.seconds FOR t IN tasks IF t.stage = 'fetch']), 0) AS rate
FROM latest ORDER BY batch;
