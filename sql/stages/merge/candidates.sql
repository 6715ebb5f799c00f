-- Takes `contenders` and `originals`. Gives the contenders that share their text or an LSH bucket with another page,
-- earliest first. Each comes with the stored original that has its very text, and with the earliest stored original in
-- each of its buckets. A band's 64 bits are its bucket.
WITH twins AS (
    SELECT text_hash, arg_min(url, stored_at) AS stored_twin
    FROM originals SEMI JOIN contenders USING (text_hash)
    GROUP BY text_hash
),
bands AS MATERIALIZED (SELECT url_key, unnest(signature) AS band FROM contenders),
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
    SELECT url_key FROM contenders QUALIFY count(*) OVER (PARTITION BY text_hash) > 1
)
SELECT url, text_hash, signature, stored_twin, coalesce(stored_neighbours, []) AS stored_neighbours
FROM contenders LEFT JOIN twins USING (text_hash) LEFT JOIN neighbours USING (url_key)
WHERE stored_twin IS NOT NULL OR neighbours.url_key IS NOT NULL OR contenders.url_key IN (FROM alike_in_batch)
ORDER BY stored_at, url;
