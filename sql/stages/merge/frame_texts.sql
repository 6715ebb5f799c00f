-- Takes frame_sources, `extracted` and stored_frames. Gives each of those URLs with its current text.
WITH texts AS (
    SELECT url, text, markdown, language, language_confidence FROM extracted
    UNION ALL
    SELECT url, text, markdown, language, language_confidence FROM stored_frames
)
FROM frame_sources LEFT JOIN texts USING (url);
