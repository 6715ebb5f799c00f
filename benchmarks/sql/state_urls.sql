-- Takes `some_hosts`. Gives made_urls, 1,000 for each: a tenth fetched, four tenths queued, the rest out of scope.
CREATE OR REPLACE TABLE made_urls AS
WITH named AS (SELECT host_key, seed, n, made_url(host, n) AS url FROM some_hosts, range(1000) pages(n))
SELECT
    host_key, key_of(url) AS url_key, 1 AS version, url, 'page' AS kind, seed, 1 + n // 200 AS depth, 0 AS hops,
    found_at(1.7e9 + host_key % 100000, n) AS found,
    CASE WHEN n < 100 THEN 'fetched' ELSE 'queued' END AS state, CASE WHEN n < 100 THEN 'ok' END AS reason,
    CASE WHEN n >= 500 THEN 'scope.exclude' END AS held, 0 AS tries, n < 100 AS asked,
    CASE WHEN n < 100 THEN 1.7e9 + n END AS visited_at, 0 AS not_before, 1 + url_key % 7 AS inlinks,
    (1 + url_key % 50) / 1000 AS cash, 0 AS promise, 0 AS detours
FROM named;

CREATE OR REPLACE TABLE made_history AS
SELECT
    host_key, url_key, version, url, md5(url)[:24] AS body_hash, md5(url)[9:24] AS links_hash, false AS missing,
    0 AS changes, true AS live, 'date=2026-01-01/batch=1' AS partition, md5(url) AS content_hash, md5(url) AS text_hash,
    made_signature(url_key) AS signature, 800 AS word_count, []::VARCHAR[] AS opt_outs, []::VARCHAR[] AS frames,
    visited_at AS stored_at
FROM made_urls WHERE asked;
