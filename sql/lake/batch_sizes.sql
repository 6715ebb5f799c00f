-- Takes one crawl's `batches`. Gives those that have documents, the oldest first.
SELECT batch, documents, epoch_us(committed_at) AS committed FROM batches WHERE documents > 0 ORDER BY batch;
