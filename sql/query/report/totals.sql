-- Gives one row: the live pages, their bytes, words, hosts and sites, and how many are on HTTPS or are duplicates.
FROM (
    SELECT
        count(*) AS pages,
        coalesce(sum(bytes), 0)::BIGINT AS bytes,
        coalesce(sum(word_count), 0)::BIGINT AS words,
        count(DISTINCT host) AS hosts,
        count(DISTINCT site) AS sites,
        count(*) FILTER (starts_with(url, 'https:')) AS https,
        count(duplicate_kind) AS duplicates
    FROM page_facts()
), (
    SELECT count(*) AS requests, min(fetched_at)::DATE AS first_day, max(fetched_at)::DATE AS last_day FROM fetches
);
