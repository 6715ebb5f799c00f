-- Takes one batch's `changes`. Gives the number of events for each reason.
SELECT change, reason, count(*) AS pages FROM changes GROUP BY change, reason ORDER BY change, pages DESC, reason;
