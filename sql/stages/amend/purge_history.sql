-- Takes `stored`, the state's history, and is_purged. Gives the rows to keep, without their mentions of purged URLs.
WITH purged_frames AS (SELECT list(DISTINCT frame) AS urls FROM (SELECT unnest(frames) AS frame FROM stored) WHERE is_purged(frame))
SELECT
    stored.* REPLACE (
        CASE WHEN NOT is_purged(duplicate_of) THEN duplicate_of END AS duplicate_of,
        list_filter(frames, lambda frame: NOT coalesce(list_contains(purged_frames.urls, frame), false)) AS frames
    )
FROM stored, purged_frames
WHERE NOT is_purged(url);
