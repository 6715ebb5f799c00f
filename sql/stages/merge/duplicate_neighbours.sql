-- Takes duplicate_candidates and `originals`. Gives the candidates that share their text or an LSH bucket with another
-- page, earliest first. Each comes with the stored original that has the same text, and with the earliest stored
-- original in each of its buckets. A band's 64 bits are its bucket.
WITH same_text AS (
    SELECT text_hash, arg_min(url, stored_at) AS stored_original
    FROM originals SEMI JOIN duplicate_candidates USING (text_hash)
    GROUP BY text_hash
),
bands AS MATERIALIZED (SELECT url_key, unnest(signature) AS band FROM duplicate_candidates),
leaders AS (
    SELECT band, arg_min({stored_at: stored_at, url: url, signature: signature}, stored_at) AS original
    FROM (SELECT stored_at, url, signature, unnest(signature) AS band FROM originals) SEMI JOIN bands USING (band)
    GROUP BY band
),
neighbours AS (
    SELECT url_key, list({url: original.url, signature: original.signature} ORDER BY original.stored_at) AS stored_neighbours
    FROM (SELECT DISTINCT url_key, original FROM bands JOIN leaders USING (band))
    GROUP BY url_key
),
alike_in_batch AS (
    SELECT url_key FROM bands WHERE band IN (SELECT band FROM bands GROUP BY ALL HAVING count(*) > 1)
    UNION ALL
    SELECT url_key FROM duplicate_candidates QUALIFY count(*) OVER (PARTITION BY text_hash) > 1
)
SELECT url, text_hash, signature, stored_original, coalesce(stored_neighbours, []) AS stored_neighbours
FROM duplicate_candidates LEFT JOIN same_text USING (text_hash) LEFT JOIN neighbours USING (url_key)
WHERE stored_original IS NOT NULL OR neighbours.url_key IS NOT NULL OR duplicate_candidates.url_key IN (FROM alike_in_batch)
ORDER BY stored_at, url;
