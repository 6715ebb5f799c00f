-- Takes one crawl's `changes`. Gives `superseded`: for each page, the batch before which its versions no longer stand.
CREATE TABLE superseded AS SELECT page_id, max(batch) AS before_batch FROM changes WHERE change <> 'added' GROUP BY page_id;
