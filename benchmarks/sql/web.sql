-- Gives `web`: the numbered URLs of a made-up web on 2,000 hosts, with $pages live pages that take $batches batches.
-- URLs whose numbers are 10,000 apart share a host, and a few hosts have most of them.
CREATE MACRO chance(n, salt) AS (hash(concat(n, '/', salt)) % 1000003)::BIGINT / 1000003;
CREATE MACRO skewed(choices, luck) AS choices[1 + floor(len(choices) * pow(luck, 3))::BIGINT];
SET VARIABLE pages = $pages;

CREATE TABLE web AS
WITH numbered AS (
    SELECT
        range AS n, floor(2000 * pow(range * 7919 % 10000 / 10000, 3))::BIGINT AS h,
        CASE
            WHEN n < $pages THEN 'live'
            WHEN n < 1.03 * $pages THEN 'error'
            WHEN n < 1.05 * $pages THEN 'redirect'
            WHEN n < 1.06 * $pages THEN 'removed'
            WHEN n < 1.20 * $pages THEN 'queued'
            ELSE 'outside'
        END AS fate
    FROM range(($pages * 1.3)::BIGINT)
),
hosts AS (
    SELECT
        h, min(n) AS home, chance(h, 'host') AS host_luck,
        'site' || h // 2 || '.' || skewed(['com', 'org', 'net', 'de', 'co.uk', 'fr', 'io'], chance(h // 2, 'tld')) AS site,
        ['www.', 'docs.'][1 + h % 2] || site AS host,
        CASE WHEN h % 11 = 5 THEN 'http://' ELSE 'https://' END || host AS origin
    FROM numbered GROUP BY h
),
named AS (
    SELECT
        *,
        CASE
            WHEN fate = 'outside' THEN 'https://outside' || n % 5000 || '.example/' || n
            WHEN n = home THEN origin || '/'
            ELSE origin || '/' || ['news', 'guide', 'blog', 'reference'][1 + n // 7 % 4] || '/' || md5(n::VARCHAR)[:8] || '-' || n
        END AS url
    FROM numbered JOIN hosts USING (h)
)
SELECT
    n, h, fate, url, host, site, origin, host_luck, origin || '/' AS seed,
    key_of(host_of(url)) AS host_key, key_of(url) AS url_key,
    CASE WHEN n = home THEN 0 ELSE 1 + floor(6 * sqrt(chance(n, 'depth') * n / $pages))::BIGINT END AS depth,
    CASE WHEN fate = 'live' THEN 1 + n * $batches // $pages ELSE 1 + n % $batches END AS first_batch
FROM named ORDER BY n;
