-- Takes one crawl's `changes`. Gives every event of the page at $url, the newest first.
SELECT batch, date, change, reason, document_id FROM changes WHERE url = $url ORDER BY batch DESC;
