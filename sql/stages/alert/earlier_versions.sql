-- Takes `changes` of the earlier batches. Gives the last version of each of the pages at $urls.
SELECT url, max(batch) AS batch, arg_max(document_id, batch) AS document_id
FROM changes
WHERE document_id IS NOT NULL AND url IN (SELECT unnest($urls))
GROUP BY url;
