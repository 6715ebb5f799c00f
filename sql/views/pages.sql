-- Takes the published tables. Gives the views `pages`, `corpus` and `current_links`.
CREATE OR REPLACE VIEW pages AS
WITH last_changes AS (
    SELECT crawl, page_id, arg_max_null(document_id, batch) AS id FROM changes GROUP BY crawl, page_id
)
FROM documents SEMI JOIN last_changes USING (crawl, id);

CREATE OR REPLACE VIEW corpus AS FROM pages WHERE duplicate_of IS NULL;

CREATE OR REPLACE VIEW current_links AS
WITH written AS (SELECT crawl, url AS source, max(batch) AS batch FROM fetches WHERE links_changed GROUP BY ALL),
removed AS (SELECT crawl, url AS source, max(batch) AS removed_in FROM changes WHERE change = 'removed' GROUP BY ALL),
standing AS (FROM written LEFT JOIN removed USING (crawl, source) WHERE batch >= coalesce(removed_in, 0))
FROM links SEMI JOIN standing USING (crawl, source, batch);
