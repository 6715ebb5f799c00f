-- Takes the staged fetches, documents, links and changes, and `warcs`, the batch's stored WARC files with their sizes.
-- Gives a row for each rule between columns or tables: how many rows break it, and the URL and value of a few.
-- Only a batch that asked sites $has_fetches, and even there a duplicate with a new original was fetched earlier.
WITH versions AS (SELECT page_id, url, reason, document_id AS id FROM changes WHERE change <> 'removed'),
fetched_documents AS (
    SELECT url, warc_filename, warc_record_offset
    FROM documents SEMI JOIN (FROM versions WHERE reason IN ('new', 'text', 'metadata', 'data', 'markdown', 'opt_outs')) USING (id)
    WHERE $has_fetches
),
sources AS (SELECT source AS url, count(*) AS links, any_value(target) AS target FROM links WHERE $has_fetches GROUP BY ALL)
SELECT 'changes' AS table_name, 'each added or changed page has its document' AS rule, count(*) AS failing, min((url, id), $examples) AS examples
FROM versions ANTI JOIN documents USING (id, page_id, url)
UNION ALL
SELECT 'changes', 'a removal names no document', count(*), min((url, document_id), $examples)
FROM changes WHERE change = 'removed' AND document_id IS NOT NULL
UNION ALL
SELECT 'documents', 'each document has its change', count(*), min((url, id), $examples)
FROM documents ANTI JOIN versions USING (id, page_id, url)
UNION ALL
SELECT 'documents', 'each newly fetched document has its fetch, with the same body', count(*), min((url, warc_filename), $examples)
FROM fetched_documents ANTI JOIN fetches USING (url, warc_filename, warc_record_offset)
UNION ALL
SELECT 'documents', 'no page is a duplicate of itself', count(*), min((url, duplicate_of), $examples) FROM documents WHERE duplicate_of = url
UNION ALL
SELECT 'documents', 'a copy has both an original and a kind', count(*), min((url, concat_ws(' ', duplicate_kind, duplicate_of)), $examples)
FROM documents WHERE (duplicate_of IS NULL) <> (duplicate_kind IS NULL)
UNION ALL
SELECT 'documents', 'markdown comes with a text, and is not empty unless that is', count(*), min((url, left(markdown, 80)), $examples)
FROM documents WHERE markdown IS NOT NULL AND (text IS NULL OR markdown = '' AND text <> '')
UNION ALL
SELECT 'documents', 'a text that is cut into chunks has some, and their ids differ', count(*), min((url, len(chunks)::VARCHAR), $examples)
FROM documents
WHERE chunks IS NOT NULL AND (len(chunks) = 0 AND word_count > 0 OR list_unique([chunk.chunk_id FOR chunk IN chunks]) < len(chunks))
UNION ALL
SELECT 'documents', 'structured data is a JSON object', count(*), min((url, left(structured_data, 80)), $examples)
FROM documents WHERE structured_data IS NOT NULL AND NOT (starts_with(structured_data, '{') AND json_valid(structured_data))
UNION ALL
SELECT 'documents', 'each record is a JSON object', count(*), min((url, left(record.fields, 80)), $examples)
FROM (SELECT url, unnest(records) AS record FROM documents) WHERE (starts_with(record.fields, '{') AND json_valid(record.fields)) IS NOT TRUE
UNION ALL
SELECT 'links', 'each source has its fetch', coalesce(sum(links), 0)::BIGINT, min((url, target), $examples)
FROM sources ANTI JOIN (FROM fetches WHERE links_changed) USING (url)
UNION ALL
SELECT 'fetches', 'each body lies within one of the batch''s WARC files', count(*), min((url, concat_ws(' ', warc_filename, warc_record_offset, warc_record_length)), $examples)
FROM fetches LEFT JOIN warcs USING (warc_filename)
WHERE warc_filename IS NOT NULL AND (warc_record_offset::HUGEINT + warc_record_length <= size) IS NOT TRUE
