-- Takes one crawl's `documents` and `changes`. Gives the view `records`: those called $name, of its live pages, that have
-- $text in their URL or in a value, in any case.
SET VARIABLE name = lower($name);
SET VARIABLE text = lower($text);

CREATE OR REPLACE VIEW records AS
WITH live AS (
    SELECT url, unnest(records) AS record
    FROM (FROM documents WHERE records NOTNULL) versions ANTI JOIN (FROM changes WHERE change <> 'added') later
        ON later.page_id = versions.page_id AND later.batch > versions.batch
)
SELECT url, record.position, record.fields FROM live
WHERE lower(record.name) = getvariable('name') AND (
    getvariable('text') = ''
    OR contains(lower(url), getvariable('text'))
    OR contains(lower(array_to_string(json_extract_string(record.fields, '$.*'), chr(10))), getvariable('text'))
);
