-- Takes one crawl's `documents` and `changes`. Gives each host's live pages that are empty, as no browser ran them.
WITH shells AS MATERIALIZED (SELECT host, page_id, batch FROM documents WHERE is_shell AND rendered IS NOT TRUE),
later AS (SELECT page_id, batch FROM changes WHERE change <> 'added' AND page_id IN (SELECT page_id FROM shells))
SELECT host, count(*) AS shells
FROM shells ANTI JOIN later ON later.page_id = shells.page_id AND later.batch > shells.batch
GROUP BY host
ORDER BY shells DESC, host;
