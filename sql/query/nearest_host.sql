-- Takes one crawl's state_hosts and $more_hosts. Gives the one whose name is most like $host: itself, then one that
-- differs by a subdomain, such as `www.`, and then the one that is the fewest keystrokes away.
SELECT host
FROM (SELECT host FROM state_hosts UNION SELECT unnest($more_hosts::VARCHAR[]))
ORDER BY
    host = $host DESC, ends_with(host, '.' || $host) AND contains($host, '.') OR ends_with($host, '.' || host) DESC,
    damerau_levenshtein(host, $host), host
LIMIT 1;
