-- Takes one crawl's `documents`. Gives one row: the pages that were stored empty from batch $batch on, with an example.
SELECT count(DISTINCT url) AS pages, arg_min(url, (depth, url)) AS example
FROM documents WHERE batch >= $batch AND is_shell AND rendered IS NOT TRUE;
