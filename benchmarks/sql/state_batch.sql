-- Takes `planned`, the leads of a shard. Gives made_visits and made_documents, as if $pages of them had been fetched.
-- A page has 40 links: 25 to its host's menu, 10 to other known URLs, 4 to new ones, and 1 to another host.
CREATE OR REPLACE TABLE made_visits AS
WITH chosen AS (SELECT *, host_of(url) AS host, row_number() OVER () AS place FROM planned LIMIT $pages)
SELECT
    {url: url, seed: seed, kind: kind, depth: depth, hops: hops, found: found, tries: 0, inlinks: inlinks, cash: cash,
     promise: promise, detours: detours, fresh: true} AS lead,
    $now + place / 1000 AS began, 'fetched' AS state, 'ok' AS reason, 0 AS tries, 0 AS not_before, 'ok' AS outcome,
    200 AS status, 'text/html' AS content_type, 30000 AS bytes, 0.2 AS elapsed, md5(url)[:24] AS body_hash,
    'html' AS format, []::VARCHAR[] AS opt_outs, url_key AS fingerprint, $warc AS warc_filename,
    place AS warc_record_offset, 1 AS warc_record_length, md5(url)[:16] AS links_hash,
    [
        CASE
            WHEN n < 25 THEN made_url(host, n)
            WHEN n < 35 THEN made_url(host, 25 + (url_key % 975 + n * 53) % 975)
            WHEN n < 39 THEN made_url(host, 1000 + place * 4 + n)
            ELSE made_url(made_host(url_key % $hosts), n)
        END
        FOR n IN range(40)
    ] AS targets,
    ['a link to page ' || n FOR n IN range(40)] AS anchors, ['anchor' FOR n IN range(40)] AS link_kinds,
    [false FOR n IN range(40)] AS nofollow
FROM chosen;

CREATE OR REPLACE TABLE made_documents AS
SELECT
    lead.url, warc_record_offset, 'benchmark' AS extractor, 'A title' AS title, repeat(md5(lead.url) || ' ', 150) AS text,
    'en' AS language, 800 AS word_count, md5(lead.url) AS text_hash, made_signature(fingerprint) AS signature,
    []::VARCHAR[] AS frames
FROM made_visits;
