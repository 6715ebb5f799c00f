-- Takes one crawl's view `assets`. Gives how many are in each state, with the commonest reason, and how many of them
-- have been stored since $since.
SELECT state, count(*) AS assets, mode(reason) AS reason, count(*) FILTER (epoch(stored_at) >= $since::DOUBLE) AS recent
FROM assets
GROUP BY state
ORDER BY state <> 'stored', assets DESC, state;
