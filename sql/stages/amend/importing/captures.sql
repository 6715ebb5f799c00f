-- Takes `archived`, the rows of `ArchivedCapture`, `fetches`, state_urls and is_purged. Gives `captures`: each response
-- and revisit with its original, if that is in the files, and the first reason to leave it out that needs no scope.
-- One URL may be both a page and an asset, so asset_reason is the same for it as an asset.
CREATE MACRO origin_of(url) AS regexp_extract(url, '^[a-z]+://[^/]+');
CREATE MACRO policy_kind(url) AS CASE url[len(origin_of(url)) + 1:]
    WHEN '/robots.txt' THEN 'robots' WHEN '/.well-known/tdmrep.json' THEN 'tdmrep'
END;
-- Whether a request learned what is at its URL. A failure or a refusal does not.
CREATE MACRO is_answer(outcome, status) AS
    outcome IN ('ok', 'not_modified', 'redirect', 'unwanted_type') OR outcome = 'client_error' AND status IN (404, 410);

CREATE TABLE originals AS
WITH wanted AS (SELECT file, start, unnest(names) AS name, generate_subscripts(names, 1) AS place FROM archived WHERE is_revisit),
bodies AS (
    SELECT
        name,
        arg_max({original_file: file, original_start: start, head: head_hash, body: body_hash, type: content_type}, captured_at) AS body
    FROM (SELECT *, unnest(names) AS name FROM archived WHERE body_hash IS NOT NULL) SEMI JOIN wanted USING (name)
    GROUP BY name
)
SELECT file, start, unnest(arg_min(body, place)) FROM wanted JOIN bodies USING (name) GROUP BY file, start;

CREATE TABLE not_gets AS
SELECT DISTINCT file, start
FROM (SELECT file, start, unnest(ids) AS id FROM archived WHERE NOT is_request)
SEMI JOIN (SELECT unnest(ids) AS id FROM archived WHERE is_request) USING (id);

CREATE TABLE earlier_fetches AS
SELECT key_of(url) AS url_key, kind = 'asset' AS is_asset, epoch(fetched_at) AS fetched_at, is_answer(outcome, status) AS is_answer
FROM fetches SEMI JOIN archived USING (url)
WHERE kind <> 'probe';

-- A date may differ by a rounding error once it has been stored.
CREATE TABLE superseded AS
WITH last_fetches AS (
    SELECT url_key, is_asset, max(fetched_at) AS asked_at, max(fetched_at) FILTER (is_answer) AS answered_at
    FROM earlier_fetches GROUP BY ALL
),
compared AS (
    SELECT file, start, last_fetches.is_asset, CASE
        WHEN nearest.fetched_at > captured_at - 1e-4 THEN $known
        WHEN captured_at < if(is_answer(outcome, status), answered_at, asked_at) THEN $older
    END AS why
    FROM archived JOIN last_fetches ON url_key = key_of(url)
    ASOF LEFT JOIN earlier_fetches nearest
        ON nearest.url_key = last_fetches.url_key AND nearest.is_asset = last_fetches.is_asset AND nearest.fetched_at <= captured_at + 1e-4
)
SELECT file, start, min(why) FILTER (NOT is_asset) AS as_page, min(why) FILTER (is_asset) AS as_asset FROM compared GROUP BY ALL;

CREATE TABLE captures AS
WITH listed AS (
    SELECT
        archived.* EXCLUDE (ids, names, is_request) REPLACE (
            originals.original_file AS original_file, originals.original_start AS original_start,
            coalesce(head_hash, head) AS head_hash, coalesce(body_hash, body) AS body_hash, coalesce(content_type, type) AS content_type
        ),
        if(is_revisit AND body IS NULL, names, []) AS names, key_of(url) AS url_key,
        CASE
            WHEN is_purged(url) OR is_purged(split_part(url, '#', 1)) THEN 'purged'
            WHEN not_gets.file IS NOT NULL THEN 'an answer to a request that is no GET'
            WHEN redirect_to = url THEN 'a redirect to the same URL'
        END AS fault
    FROM archived LEFT JOIN originals USING (file, start) LEFT JOIN not_gets USING (file, start)
    WHERE NOT is_request
)
SELECT listed.* EXCLUDE (fault), coalesce(fault, as_page) AS reason, coalesce(fault, as_asset) AS asset_reason
FROM listed LEFT JOIN superseded USING (file, start);

CREATE TABLE known AS
SELECT url_key, kind, seed, depth, held, asked, visited_at FROM state_urls SEMI JOIN captures USING (url_key);

DROP TABLE originals;
DROP TABLE not_gets;
DROP TABLE earlier_fetches;
DROP TABLE superseded;
