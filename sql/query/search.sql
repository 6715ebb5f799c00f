-- Takes `matching_documents`, some documents that have the words, and `superseded`. A filter that is null lets everything pass.
-- Gives the newest $limit live pages among them that come after the place ($batch, $time, $id).
SELECT
    batch, epoch_us(fetched_at) AS time, id, url, title, text, language, format, word_count, fetched_at,
    duplicate_of IS NOT NULL AS is_duplicate
FROM matching_documents ANTI JOIN superseded ON superseded.page_id = matching_documents.page_id AND before_batch > batch
WHERE ($host::VARCHAR IS NULL OR host = $host OR site = $host)
    AND ($language::VARCHAR IS NULL OR language = $language)
    AND ($format::VARCHAR IS NULL OR format = $format)
    AND ($since::DATE IS NULL OR fetched_at >= $since::DATE::TIMESTAMPTZ)
    AND ($until::DATE IS NULL OR fetched_at < $until::DATE::TIMESTAMPTZ + INTERVAL 1 DAY)
    AND (batch < $batch OR (epoch_us(fetched_at), id) < ($time::BIGINT, $id::VARCHAR))
ORDER BY batch DESC, fetched_at DESC, id DESC
LIMIT $limit;
