-- Takes the staged fetches, documents and changes. Gives the URL and value of a few of the rows that each rate counts.
SELECT
    (
        SELECT min((url, concat_ws(' ', outcome, status)), $examples) FROM fetches
        WHERE kind = 'page' AND outcome NOT IN ('ok', 'not_modified', 'redirect', 'unwanted_type', 'render_postponed')
    ) AS errors,
    (SELECT min((url, duplicate_of), $examples) FROM documents WHERE duplicate_of IS NOT NULL) AS duplicates,
    (SELECT min((url, reason), $examples) FROM changes WHERE change = 'removed') AS removed;
