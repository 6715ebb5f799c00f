-- Takes judged_fetches. Gives each WARC file that has purged bodies, with their offsets and lengths.
SELECT warc_filename, list([warc_record_offset, warc_record_length]) AS records
FROM judged_fetches
WHERE warc_filename IS NOT NULL AND is_erased
GROUP BY warc_filename;
