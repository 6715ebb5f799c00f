-- Takes `contenders` and `originals`. Gives the contenders that share their text or an LSH bucket with another page,
-- earliest first. Each comes with the stored original that has its very text, and with the earliest stored original in
-- each of its buckets. A band's 64 bits are its bucket.
WITH twins AS (
    SELECT text_hash, arg_min(url_key, stored_at) AS original
    FROM originals SEMI JOIN contenders USING (text_hash)
    GROUP BY text_hash
),
bands AS MATERIALIZED (SELECT url_key, unnest(signature) AS band FROM contenders),
leaders AS (
    SELECT band, arg_min(url_key, stored_at) AS original
    FROM (SELECT url_key, stored_at, unnest(signature) AS band FROM originals) SEMI JOIN bands USING (band)
    GROUP BY band
),
pairs AS MATERIALIZED (
    SELECT url_key, original, true AS is_twin FROM contenders JOIN twins USING (text_hash)
    UNION
    SELECT url_key, original, false FROM bands JOIN leaders USING (band)
),
found AS (
    SELECT
        pairs.url_key,
        any_value(url) FILTER (is_twin) AS stored_twin,
        list({url: url, signature: signature} ORDER BY stored_at) FILTER (NOT is_twin) AS stored_neighbours
    FROM pairs JOIN originals ON originals.url_key = pairs.original
    GROUP BY pairs.url_key
),
accompanied AS (
    SELECT url_key FROM pairs
    UNION ALL
    SELECT url_key FROM bands WHERE band IN (SELECT band FROM bands GROUP BY ALL HAVING count(*) > 1)
    UNION ALL
    SELECT url_key FROM contenders QUALIFY count(*) OVER (PARTITION BY text_hash) > 1
)
SELECT url, text_hash, signature, stored_twin, coalesce(stored_neighbours, []) AS stored_neighbours
FROM contenders SEMI JOIN accompanied USING (url_key) LEFT JOIN found USING (url_key)
ORDER BY stored_at, url;
