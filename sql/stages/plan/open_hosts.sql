-- Takes state_hosts, paused_hosts and `spent`. Gives open_hosts, those that are not paused, and `spent` as stored rows.
CREATE TABLE open_hosts AS
SELECT host_key, host, site, partners, next_allowed, delay, failures > 0 AS troubled
FROM state_hosts ANTI JOIN paused_hosts USING (host);

-- With a budget, `spent` reads every URL, and a plan asks for it several times.
CREATE TABLE spent_so_far AS FROM spent;
CREATE OR REPLACE VIEW spent WITH (DEFER_BINDING) AS FROM spent_so_far;
