-- Takes `documents`. Gives the first $length characters of each one's id, and all that a search reads of it, in UTF-8.
SELECT left(id, $length) AS id, encode(concat_ws(' ', url, title, text)) AS text FROM documents;
