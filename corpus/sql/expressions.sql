WITH t(x) AS (VALUES (1), (2), (3)) SELECT x, CASE WHEN x > 1 THEN hex(x) ELSE upper('a') END FROM t;
SELECT substr('branch', 2, 3) || printf('%05d', 42), date('2020-02-29', '+1 year'), json('[1, {"a": 2}]');
