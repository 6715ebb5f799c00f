-- Takes one crawl's `batches`. Gives $limit of them from $offset, newest first. A stage's time is its slowest task's.
SELECT
    batch, kind, opened_at, requests, errors, documents, duplicates, bytes,
    epoch(committed_at) - epoch(opened_at) AS seconds,
    list_transform(
        ['fetch', 'extract', 'merge', 'check'],
        lambda name: {name: name, seconds: list_max([t.seconds FOR t IN tasks IF t.stage = name])}
    ).list_filter(lambda stage: stage.seconds NOTNULL) AS stages,
    len([c FOR c IN checks IF NOT c.passed]) AS findings
FROM batches ORDER BY batch DESC LIMIT $limit OFFSET $offset;
