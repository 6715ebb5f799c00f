-- Takes one crawl's `batches`. Gives the row of batch $batch.
FROM batches WHERE batch = $batch;
