-- Takes `web`, `visits`, `found`, and a row of `texts` for each visit.
-- Gives made_<table>, the published and the state rows of batch $batch, and their `counts`.
CREATE OR REPLACE TABLE made_documents AS
SELECT
    md5(concat_ws(' ', $crawl, $batch, url)) AS id, page_id, url, host, site, seed, []::VARCHAR[] AS tags, depth, fetched_at,
    rtrim(regexp_extract(prose[:60], '^(\S+ ){1,6}')) AS title,
    CASE WHEN n % 20000 = 77 THEN prose || ' ' || $rare_word ELSE prose END AS text,
    skewed(['en', 'de', 'fr', 'es', 'ja', 'pt'], host_luck) AS language, 0.98 AS language_confidence,
    CASE WHEN n % 3 = 0 THEN to_timestamp(began - 3e8 * pow(chance(n, 'age'), 3)) END AS published_at,
    content_type, format, CASE WHEN h % 17 = 9 THEN 'windows-1252' ELSE 'utf-8' END AS charset, word_count,
    md5(id) AS text_hash, false AS is_shell, []::VARCHAR[] AS opt_outs, duplicate_of, duplicate_kind,
    'synthetic' AS extractor, []::VARCHAR[] AS gopher_failures, 10 AS link_count,
    [{
        name: $records, position: 0,
        fields: json_object(
            'name', title, 'price', round(500 * chance(n, $batch), 2), 'in_stock', n % 7 > 0,
            'brand', CASE WHEN n % 5 > 0 THEN 'Brand ' || n % 997 END
        )::VARCHAR
    }] AS records
FROM visits POSITIONAL JOIN texts
WHERE status = 200;

-- Most links stay on their host, and the lower a page's number, the more links it gets.
CREATE OR REPLACE TABLE made_links AS
WITH drawn AS (
    SELECT url AS source, fetched_at, n, unnest(range(2 + floor(36 * pow(chance(n, 'links'), 2.5))::BIGINT)) AS place
    FROM visits WHERE status = 200 AND n % 40 <> 3
),
aimed AS (
    SELECT DISTINCT source, fetched_at, CASE
        WHEN place % 3 = 0 THEN n % 10000 + 10000 * floor(getvariable('pages') / 10000 * pow(chance(n, place), 2))
        ELSE floor(1.3 * getvariable('pages') * pow(chance(n, place), 3))
    END::BIGINT AS n
    FROM drawn
)
SELECT source, url AS target, 'More on topic ' || n % 9973 AS anchor, 'anchor' AS kind, n % 97 = 50 AS nofollow, fetched_at
FROM aimed JOIN web USING (n) WHERE source <> url
ORDER BY fetched_at, source;

CREATE OR REPLACE TABLE made_fetches AS
SELECT
    url, host, site, 'page' AS kind, fetched_at, outcome, status, content_type, redirect_to, depth, revisit,
    CASE WHEN status IS NULL THEN 'No answer within 30 s' END AS error,
    CASE WHEN status = 200 THEN exp(8 + 2 * chance(n, 'size') + 2 * host_luck)::BIGINT WHEN status IS NULL THEN 0 ELSE 400 END AS bytes,
    30 + 900 * pow(chance(n, 'speed'), 4) AS elapsed_ms,
    skewed(['nginx', 'cloudflare', 'Apache/2.4.62', 'Microsoft-IIS/10.0'], chance(h, 'server')) AS server,
    coalesce(status = 200, false) AS links_changed
FROM visits;

CREATE OR REPLACE TABLE made_changes AS
SELECT
    visits.page_id, url, id AS document_id,
    CASE WHEN status = 410 THEN 'removed' WHEN revisit THEN 'changed' ELSE 'added' END AS change,
    CASE WHEN status = 410 THEN 'gone' WHEN revisit THEN 'text' ELSE 'new' END AS reason
FROM visits LEFT JOIN made_documents USING (url) WHERE status IN (200, 410);

CREATE OR REPLACE TABLE made_urls AS
SELECT
    host_key, url_key, url, 'page' AS kind, seed, depth, 0 AS hops, n AS found, 0 AS tries, 0.0 AS not_before,
    1 AS inlinks, 0.0 AS cash, 0.0 AS promise, 0 AS detours, began IS NOT NULL AS asked, began AS visited_at,
    CASE WHEN began IS NULL THEN 'queued' WHEN status < 400 THEN 'fetched' ELSE 'failed' END AS state,
    CASE WHEN state = 'failed' THEN concat_ws(' ', outcome, status) END AS reason,
    CASE WHEN fate = 'outside' THEN 'scope.stay_on' END AS held
FROM (FROM visits UNION ALL BY NAME FROM found);

CREATE OR REPLACE TABLE made_history AS
SELECT
    host_key, url_key, url, id AS body_hash, id AS links_hash, false AS missing, revisit::BIGINT AS changes,
    status = 200 AS live, 'date=' || to_timestamp($opened_at)::DATE || '/batch=' || $batch AS links_partition,
    CASE WHEN live THEN links_partition END AS partition, text_hash AS content_hash, text_hash, word_count, opt_outs,
    began AS stored_at, visits.duplicate_of, visits.duplicate_kind
FROM visits LEFT JOIN made_documents USING (url) WHERE status IN (200, 410);

CREATE OR REPLACE TABLE made_hosts AS
SELECT
    host_key, host, site, max(began) + 1 AS next_allowed, 1.0 AS delay, CASE WHEN h % 199 = 50 THEN 3 ELSE 0 END AS failures,
    CASE WHEN failures > 0 THEN 'timeout' END AS last_error,
    [{
        origin: origin, robots: 'Disallow: /private/', tdmrep: '', read_at: min(began), expires: min(began) + 86400,
        failures: 0, retry_at: 0.0
    }] AS origins,
    [] AS partners, [] AS patterns, [] AS fingerprints, 0 AS feeds, [] AS notices
FROM visits GROUP BY host_key, host, site, h, origin;

CREATE OR REPLACE TABLE counts AS
FROM (
    SELECT count(*) AS requests, count(*) FILTER (status IS NULL OR status >= 400) AS errors, sum(bytes)::BIGINT AS bytes, count(DISTINCT host) AS hosts
    FROM made_fetches
),
(SELECT count(*) AS documents, count(duplicate_of) AS duplicates FROM made_documents),
(SELECT count(*) AS links FROM made_links),
(
    SELECT count(*) FILTER (change = 'added') AS added, count(*) FILTER (change = 'changed') AS changed, count(*) FILTER (change = 'removed') AS removed
    FROM made_changes
),
(SELECT count(*) AS discovered FROM made_urls);
