-- Takes the published tables. Gives the views `pages`, `corpus` and `current_links`.
-- A version stands until its page is next changed or removed. Those events are few beside the additions.
CREATE OR REPLACE VIEW pages AS
SELECT documents.*
FROM documents ANTI JOIN (FROM changes WHERE change <> 'added') later
    ON later.crawl = documents.crawl AND later.page_id = documents.page_id AND later.batch > documents.batch;

CREATE OR REPLACE VIEW corpus AS FROM pages WHERE duplicate_of IS NULL;

CREATE OR REPLACE VIEW current_links AS
WITH written AS (SELECT crawl, url AS source, max(batch) AS batch FROM fetches WHERE links_changed GROUP BY ALL),
removed AS (SELECT crawl, url AS source, max(batch) AS removed_in FROM changes WHERE change = 'removed' GROUP BY ALL),
standing AS (FROM written LEFT JOIN removed USING (crawl, source) WHERE batch >= coalesce(removed_in, 0))
FROM links SEMI JOIN standing USING (crawl, source, batch);
