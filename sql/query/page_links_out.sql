-- Takes the `links` of the batch that last wrote those of $url. Gives up to $limit of them, and their `total`.
SELECT target AS url, anchor, kind, nofollow, count(*) OVER () AS total
FROM links WHERE source = $url
ORDER BY target
LIMIT $limit;
