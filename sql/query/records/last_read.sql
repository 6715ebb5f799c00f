-- Takes one crawl's `batches`. Gives each field of the records $name, with its counts in the last batch that read any.
WITH rates AS (
    SELECT batch, unnest(rate) FROM (SELECT batch, unnest(fill_rates) AS rate FROM batches) WHERE rate.name = $name
)
SELECT field, batch, records, rate, invalid FROM rates WHERE batch = (SELECT max(batch) FROM rates);
