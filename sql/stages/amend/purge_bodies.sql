-- Takes purged_records. Gives each WARC file that has any, with their offsets and lengths.
SELECT warc_filename, list([warc_record_offset, warc_record_length]) AS records
FROM purged_records
GROUP BY warc_filename;
