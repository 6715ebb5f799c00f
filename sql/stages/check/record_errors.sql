-- Takes the staged `documents`. Gives how many pages lack records through an error, and the URL and reason of a few.
SELECT count(*), min((url, records_error), $examples) FROM documents WHERE records_error IS NOT NULL;
