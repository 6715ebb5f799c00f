-- Takes `changes` and `documents` of one batch. Gives each event with its document, by URL.
SELECT changes.page_id, changes.url, change, reason, CASE WHEN documents.id IS NOT NULL THEN documents END AS document
FROM changes LEFT JOIN documents ON documents.id = changes.document_id
ORDER BY changes.url;
