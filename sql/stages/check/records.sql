-- Takes the staged `documents`. Gives their `records`, for the views that a definition's expectations may name.
CREATE VIEW records AS
SELECT page_id, url, unnest(record), NULL::VARCHAR AS crawl FROM (SELECT page_id, url, unnest(records) AS record FROM documents);
