-- Takes a crawl's published tables. Gives how many links it has written, and the last batch that changed its graph.
SELECT (SELECT count(*) FROM links) AS links, coalesce(max(batch), 0) AS graph_batch
FROM (
    SELECT batch FROM fetches WHERE links_changed OR kind = 'page' AND redirect_to IS NOT NULL
    UNION ALL SELECT batch FROM changes WHERE change <> 'changed'
);
