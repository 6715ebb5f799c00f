-- Takes `planned`, a shard's queued URLs. Gives made_visits and made_documents, as if $pages of them had been fetched.
-- A staged visit stores its queued URL under the name `lead`.
-- A page has 40 links: 25 to its host's menu, 10 to other known URLs, 4 to new ones, and 1 to another host.
CREATE OR REPLACE TABLE made_visits AS
WITH chosen AS (SELECT *, host_of(url) AS host, row_number() OVER (ORDER BY url_key) AS place FROM planned ORDER BY place LIMIT $pages)
SELECT
    {url: url, seed: seed, kind: kind, depth: depth, hops: hops, found: found, tries: 0, inlinks: inlinks, cash: cash,
     promise: promise, detours: detours, fresh: fresh, body_hash: body_hash} AS lead,
    $now + place / 1000 AS began, 'fetched' AS state, 'ok' AS reason, 0 AS tries, 0 AS not_before, 'ok' AS outcome,
    200 AS status, 'text/html' AS content_type, 30000 AS bytes, 0.2 AS elapsed, md5(url)[9:] AS body_hash,
    'html' AS format, []::VARCHAR[] AS opt_outs, url_key AS fingerprint, $warc AS warc_filename,
    place AS warc_record_offset, 1 AS warc_record_length, md5(url)[:16] AS links_hash,
    [
        CASE
            WHEN n < 25 THEN made_url(host, n)
            WHEN n < 35 THEN made_url(host, 25 + (url_key % 975 + n * 53) % 975)
            WHEN n < 39 THEN made_url(host, 1000 + place * 4 + n)
            ELSE made_url(made_host(url_key % $hosts), 25 + (url_key % 975 + n * 53) % 975)
        END
        FOR n IN range(40)
    ] AS targets,
    ['a link to page ' || n FOR n IN range(40)] AS anchors, ['anchor' FOR n IN range(40)] AS link_kinds,
    [false FOR n IN range(40)] AS nofollow
FROM chosen;

-- One new page in twenty is a near duplicate of a stored one, and half of those are exact.
CREATE OR REPLACE TABLE made_documents AS
WITH paired AS (SELECT *, made_url(host_of(lead.url), fingerprint // 40 % 100) AS stored FROM made_visits)
SELECT
    lead.url, warc_record_offset, 'benchmark' AS extractor, 'A title' AS title, repeat(md5(lead.url) || ' ', 150) AS text,
    'en' AS language, 800 AS word_count, []::VARCHAR[] AS frames,
    md5(CASE WHEN lead.fresh AND hash(fingerprint) % 40 = 0 THEN stored ELSE 'new ' || lead.url END) AS text_hash,
    made_signature(CASE WHEN lead.fresh AND hash(fingerprint) % 20 = 0 THEN key_of(stored) ELSE hash(fingerprint) END) AS signature
FROM paired;
