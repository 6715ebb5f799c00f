-- Takes `differences`. Gives the earlier bodies to read again, in the order in which they are stored.
SELECT url, unnest(earlier_body), format AS new_format, recipe AS new_recipe, coalesce(signature, []) AS new_signature
FROM differences
WHERE needs_rereading AND recipe IS NOT NULL AND earlier_body.warc_filename IS NOT NULL
ORDER BY earlier_body;
