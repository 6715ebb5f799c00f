-- The lines of the file $path, which have no tabs, in the order of their bytes.
FROM read_csv($path, auto_detect = false, columns = {line: 'VARCHAR'}, delim = '\t', quote = '', escape = '')
ORDER BY line;
