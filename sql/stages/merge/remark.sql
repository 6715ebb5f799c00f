-- Takes `remarked` and state_history. Gives those pages their new standing in new_history, as rows of $partition.
INSERT INTO new_history BY NAME
SELECT * EXCLUDE (crawl, version)
FROM state_history SEMI JOIN (FROM remarked ANTI JOIN new_history USING (url_key)) USING (url_key);

UPDATE new_history
SET partition = $partition, duplicate_of = remarked.duplicate_of, duplicate_kind = remarked.duplicate_kind
FROM remarked WHERE new_history.url_key = remarked.url_key;
