-- Takes one batch's `changes`. Gives $limit of them from $offset: with $q in their URL, and with $reason (such as
-- `changed text`) unless that is empty.
-- Changed pages come first, as a batch can add far more than it changes.
SELECT url, change, reason FROM changes
WHERE $reason IN ('', change || ' ' || reason) AND contains(lower(url), lower($q))
ORDER BY list_position(['changed', 'removed', 'added'], change), url LIMIT $limit OFFSET $offset;
