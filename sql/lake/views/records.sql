-- Takes `documents` and `pages`. Gives the views `chunks`, `records` and record_history.
CREATE OR REPLACE VIEW chunks AS
SELECT chunk.chunk_id, page_id, url, chunk.position, chunk.headings, chunk.anchor, chunk.text, crawl
FROM (SELECT crawl, page_id, url, unnest(chunks) AS chunk FROM pages);

CREATE OR REPLACE VIEW records AS
SELECT page_id, url, record.name, record.position, record.fields, crawl
FROM (SELECT crawl, page_id, url, unnest(records) AS record FROM pages);

CREATE OR REPLACE VIEW record_history AS
SELECT page_id, url, record.name, record.position, record.fields, crawl, batch, fetched_at
FROM (SELECT crawl, batch, fetched_at, page_id, url, unnest(records) AS record FROM documents);
