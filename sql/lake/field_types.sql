-- Takes `batches`. Gives each type that a field of the records $name has had in the crawl $crawl since their rule or its
-- function last changed, the commonest fields first.
WITH rates AS (
    SELECT batch, position, unnest(rate)
    FROM (SELECT batch, unnest(fill_rates) AS rate, generate_subscripts(fill_rates, 1) AS position FROM batches WHERE crawl = $crawl)
    WHERE rate.name = $name
)
SELECT field, type FROM rates
WHERE rule = (SELECT arg_max(rule, batch) FROM rates)
GROUP BY field, type
ORDER BY sum(sum(filled)) OVER (PARTITION BY field) DESC, min(position), field;
