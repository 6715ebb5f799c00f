-- Takes staged_documents and `verdicts`. Gives each record field's counts in the pages that were read, held back or not.
-- A page that a rule applies to counts as one record at least. Of a function's fields, the commonest $max_fields are given.
WITH counts AS (
    SELECT unnest(count), position
    FROM (SELECT unnest(field_counts) AS count, generate_subscripts(field_counts, 1) AS position FROM staged_documents)
),
names AS (
    SELECT name, min(rule) AS rule, count(*) AS pages, sum(greatest(filled, 1))::BIGINT AS records
    FROM counts WHERE field IS NULL GROUP BY name
),
fields AS (
    SELECT
        name, field, list(DISTINCT type) AS types, sum(filled)::BIGINT AS filled, sum(invalid)::BIGINT AS invalid,
        min(position) AS position
    FROM counts WHERE field IS NOT NULL
    GROUP BY name, field
),
-- A function's field that no page has any more is only here.
losses AS (
    SELECT split_part(path, '.', 1) AS name, path[len(name) + 2:] AS field, count(*) AS emptied
    FROM (SELECT unnest(newly_emptied) AS path FROM verdicts) GROUP BY path
)
SELECT
    name, field, coalesce(types, []) AS types, pages, records, coalesce(fields.filled, 0) AS filled,
    coalesce(invalid, 0) AS invalid, coalesce(emptied, 0) AS emptied, coalesce(fields.filled, 0) / records AS rate, rule
FROM fields FULL JOIN losses USING (name, field) JOIN names USING (name)
QUALIFY row_number() OVER (PARTITION BY name ORDER BY fields.filled DESC, field) <= $max_fields
ORDER BY name, position, field;
