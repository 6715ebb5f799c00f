-- Takes one crawl's `batches`. Gives $limit of those that changed anything, from $offset, newest first.
SELECT batch, kind, opened_at, added, changed, removed
FROM batches WHERE added + changed + removed > 0
ORDER BY batch DESC LIMIT $limit OFFSET $offset;
