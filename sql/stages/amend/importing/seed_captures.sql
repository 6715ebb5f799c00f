-- Takes `captures` and `reached`, a list of URLs with their seeds. Gives those URLs' new captures that may lead on.
FROM captures JOIN reached USING (url)
WHERE reason IS NULL AND (outcome = 'redirect' OR outcome = 'ok' AND (NOT is_revisit OR original_file IS NOT NULL));
