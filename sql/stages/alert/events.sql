-- Takes `changes` of one batch. Gives the events that are the sites' doing, the changed pages first.
SELECT url, change, reason, document_id
FROM changes
WHERE reason NOT IN ('reextracted', 'promoted', 'other_original', 'purged')
ORDER BY list_position(['changed', 'removed', 'added'], change), url;
