-- Takes one crawl's `batches`. Gives the number and the checks of batch $batch, or of the last if that is null.
SELECT batch, checks FROM batches WHERE batch = coalesce($batch::BIGINT, (SELECT max(batch) FROM batches))
