-- Gives the URLs of pages and checked links by the HTTP status of their last answer.
SELECT coalesce(status::VARCHAR, 'no answer') AS label, count(*) AS urls
FROM last_answers()
WHERE kind IN ('page', 'link')
GROUP BY status
ORDER BY urls DESC, status;
