-- Gives the functions that the other queries share. Each is also written in Python, and a test compares the two.
-- key_of equals md5_number_lower, which takes three times as long, as it goes by way of a string of bits.
CREATE MACRO key_of(text) AS (md5_number(text) >> 64)::UBIGINT;
CREATE MACRO host_of(url) AS regexp_replace(split_part(url, '/', 3), ':[0-9]+$', '');
CREATE MACRO found_at(seconds, place) AS (floor(seconds * 1000)::BIGINT << 16) + place;

-- These have no counterpart in Python.
CREATE MACRO gave_no_page(state, reason) AS state = 'failed' OR state = 'fetched' AND reason IN ('redirect', 'unwanted_type');
