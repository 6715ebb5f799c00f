-- Takes the published tables. Gives made_<table>: batch $batch, in which $changed live pages change, and $new pages are
-- added as copies of others under new URLs.
CREATE TABLE drawn AS
WITH chosen AS (SELECT id, url AS model FROM pages ORDER BY hash(url, $batch) LIMIT $new + $changed)
SELECT *, row_number() OVER () <= $new AS is_new, CASE WHEN is_new THEN model || '-' || $batch ELSE model END AS url FROM chosen;

CREATE TABLE made_documents AS
SELECT pages.* EXCLUDE (crawl, date, batch) REPLACE (
    md5(drawn.url || $batch) AS id, md5(drawn.url) AS page_id, drawn.url AS url, text || ' Edited.' AS text
)
FROM pages JOIN drawn USING (id);

CREATE TABLE made_links AS
SELECT url AS source, target, anchor, kind, nofollow, fetched_at FROM current_links JOIN drawn ON source = model;

CREATE TABLE made_fetches AS
SELECT url, host, site, 'page' AS kind, fetched_at, 'ok' AS outcome, 200 AS status, true AS links_changed FROM made_documents;

CREATE TABLE made_changes AS
SELECT page_id, url, made_documents.id AS document_id, if(is_new, 'added', 'changed') AS change, if(is_new, 'new', 'text') AS reason
FROM made_documents JOIN drawn USING (url);

CREATE TABLE counts AS SELECT $new + $changed AS documents, $new AS added, $changed AS changed;
