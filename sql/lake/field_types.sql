-- Takes `batches`. Gives each type that a record field has had in the crawl $crawl, the commonest fields first.
SELECT name, field, type
FROM (SELECT unnest(rate), position FROM (
    SELECT unnest(fill_rates) AS rate, generate_subscripts(fill_rates, 1) AS position FROM batches WHERE crawl = $crawl
))
GROUP BY name, field, type
ORDER BY sum(sum(filled)) OVER (PARTITION BY name, field) DESC, min(position), field;
