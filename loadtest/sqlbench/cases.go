package main

// columns are those of the table orders, with the DuckDB expression that makes row i of each.
var columns = []struct{ name, typ, value string }{
	{"ts", "TIMESTAMP", "epoch_ms(1790000000000 + i * 2592000000 // {rows})"},
	{"shipped", "TIMESTAMP", "epoch_ms(1790000000000 + i * 2592000000 // {rows} + (hash(i, 1) % 400000000)::BIGINT)"},
	{"buyer", "BIGINT", "hash(i, 2) % ({rows} // 20)"},
	{"product", "INT", "hash(i, 3) % 1000"},
	{"country", "VARCHAR", "'Country ' || floor(50 ^ ((hash(i, 4) % 1000) / 1000))::INT"},
	{"units", "INT", "1 + hash(i, 5) % 20"},
	{"price", "DECIMAL(12,2)", "(hash(i, 6) % 100000) / 100"},
	{"weight", "DOUBLE", "CASE WHEN hash(i, 7) % 50 > 0 THEN (hash(i, 8) % 1000000) / 1000 END"},
	{"paid", "BOOLEAN", "hash(i, 9) % 10 > 0"},
	{"url", "VARCHAR", "'https://shop.example/' || ['cart', 'item', 'search', 'Help'][1 + (hash(i, 10) % 4)::INT] || '/' || hash(i, 11) % 100000000 || '?page=' || i % 7"},
	{"details", "JSON", `'{"device":"' || ['phone', 'desk', 'pad'][1 + (hash(i, 12) % 3)::INT] || '","cart":{"id":' || i || ',"items":' || hash(i, 13) % 9 || '}}'`},
	{"tags", "VARCHAR[]", "list_transform(range(1 + (hash(i, 14) % 4)::INT), lambda n: 'tag' || hash(i, n) % 30)"},
}

// prices is the second table: for each product, a price in each of three periods.
const (
	pricesColumns = "product INT, category VARCHAR, valid_from TIMESTAMP, valid_to TIMESTAMP, period INT, list_price DOUBLE"
	pricesRows    = `SELECT (i // 3)::INT AS product, 'Category ' || i // 3 % 25 AS category, epoch_ms(1790000000000 + i % 3 * 864000000) AS valid_from,
		epoch_ms(1790000000000 + (i % 3 + 1) * 864000000) AS valid_to, (i % 3)::INT AS period, (i % 97)::DOUBLE AS list_price FROM range(3000) t(i)`
)

const byDay = "SELECT DATE_TRUNC('day', ts) AS day, country, SUM(units) AS n FROM orders GROUP BY 1, 2"

// testCase reads every row, and has a small answer in one right order.
type testCase struct {
	name, sql string
	// duck is DuckDB's spelling, if that differs.
	duck, zone  string
	approximate bool
}

var cases = []testCase{
	{name: "comparisons", sql: "SELECT COUNT(*) FROM orders WHERE weight > 500 AND units BETWEEN 3 AND 15 AND product <> 7"},
	{name: "OR, IN, IS NULL", sql: "SELECT COUNT(*) FROM orders WHERE product IN (1, 5, 77, 900) OR weight IS NULL OR country IS NOT DISTINCT FROM 'Country 7'"},
	{name: "CASE, COALESCE", sql: "SELECT SUM(CASE WHEN units > 15 THEN 1 WHEN paid THEN units ELSE 0 END), SUM(COALESCE(weight, 1)) FROM orders"},
	{name: "arithmetic", sql: "SELECT SUM(units * buyer + product), SUM(weight / units) FROM orders"},
	{name: "maths", sql: "SELECT SUM(SQRT(weight)), SUM(LN(weight + 1)), SUM(ROUND(weight, 1)), MAX(ABS(product - 500)) FROM orders"},
	{name: "casts", sql: "SELECT SUM(CAST(weight AS BIGINT)), SUM(CAST(price AS DOUBLE)), MAX(CAST(buyer AS VARCHAR)) FROM orders"},
	{name: "DECIMAL", sql: "SELECT country, SUM(price * units), SUM(ROUND(price * 1.19, 2)) FROM orders GROUP BY 1 ORDER BY 1"},
	{name: "text, few values", sql: "SELECT UPPER(country) || '!', MAX(LENGTH(REPLACE(country, 'o', ''))) FROM orders GROUP BY 1 ORDER BY 1"},
	{name: "text, unique values", sql: "SELECT LOWER(SPLIT_PART(url, '/', 4)), SUM(LENGTH(url)), MAX(SUBSTRING(url, 22, 12)) FROM orders GROUP BY 1 ORDER BY 1"},
	{name: "LIKE, ILIKE", sql: "SELECT COUNT(*) FILTER (WHERE url LIKE '%/cart/%'), COUNT(*) FILTER (WHERE url ILIKE '%help/1%') FROM orders"},
	{name: "regular expressions", sql: `SELECT REGEXP_EXTRACT(url, 'page=(\d)', 1), COUNT(*) FROM orders WHERE REGEXP_MATCHES(url, '/item/[1-4]\d+') GROUP BY 1 ORDER BY 1`},
	{name: "time buckets", sql: "SELECT TIME_BUCKET(INTERVAL '7 hours', ts), COUNT(*) FROM orders GROUP BY 1 ORDER BY 1"},
	{name: "date parts, differences", sql: "SELECT DAYOFWEEK(shipped), HOUR(ts), MAX(DATE_DIFF('hour', ts, shipped)) FROM orders GROUP BY 1, 2 ORDER BY 1, 2"},
	{name: "time zones", sql: "SELECT CAST(ts AS DATE), COUNT(*) FROM orders GROUP BY 1 ORDER BY 1", zone: "Europe/Paris",
		duck: "SELECT CAST(ts AT TIME ZONE 'UTC' AT TIME ZONE 'Europe/Paris' AS DATE), COUNT(*) FROM orders GROUP BY 1 ORDER BY 1"},
	{name: "formatting times", sql: "SELECT STRFTIME(ts, '%Y-%m-%d'), COUNT(*) FROM orders GROUP BY 1 ORDER BY 1"},
	{name: "JSON", sql: "SELECT details ->> 'device', SUM(CAST(details ->> '$.cart.items' AS INT)) FROM orders GROUP BY 1 ORDER BY 1"},
	{name: "array filter", sql: "SELECT SUM(ARRAY_LENGTH(tags)) FROM orders WHERE tags = 'tag7'",
		duck: "SELECT SUM(ARRAY_LENGTH(tags)) FROM orders WHERE list_contains(tags, 'tag7')"},
	{name: "array grouping", sql: "SELECT tags, SUM(units) FROM orders GROUP BY 1 ORDER BY 1",
		duck: "SELECT tag, SUM(units) FROM (SELECT unnest(tags) AS tag, units FROM orders) GROUP BY 1 ORDER BY 1"},

	{name: "plain aggregates", sql: "SELECT country, COUNT(*), SUM(units), AVG(weight), MIN(buyer), MAX(price) FROM orders GROUP BY 1 ORDER BY 1"},
	{name: "many groups", sql: "SELECT buyer, SUM(units) AS n FROM orders GROUP BY 1 ORDER BY n DESC, 1 LIMIT 10"},
	{name: "DISTINCT aggregates", sql: "SELECT COUNT(DISTINCT buyer), SUM(DISTINCT product) FROM orders"},
	{name: "DISTINCT by group", sql: "SELECT country, COUNT(DISTINCT buyer) FROM orders GROUP BY 1 ORDER BY 1"},
	{name: "approximate distinct", sql: "SELECT country, APPROX_COUNT_DISTINCT(buyer) FROM orders GROUP BY 1 ORDER BY 1", approximate: true},
	{name: "exact percentiles", sql: "SELECT country, QUANTILE_CONT(weight, 0.95) FROM orders GROUP BY 1 ORDER BY 1"},
	{name: "approximate percentiles", sql: "SELECT country, APPROX_QUANTILE(weight, 0.95) FROM orders GROUP BY 1 ORDER BY 1", approximate: true},
	{name: "variance", sql: "SELECT country, STDDEV_SAMP(weight), VAR_POP(units) FROM orders GROUP BY 1 ORDER BY 1"},
	{name: "BOOL_AND, BOOL_OR", sql: "SELECT country, BOOL_AND(paid), BOOL_OR(weight > 999) FROM orders GROUP BY 1 ORDER BY 1"},
	{name: "first and last", sql: "SELECT country, ARG_MIN(price, ts), ARG_MAX(buyer, ts) FROM orders GROUP BY 1 ORDER BY 1"},
	{name: "histogram", sql: "SELECT HISTOGRAM(weight, 0, 1000, 10) FROM orders",
		duck: "SELECT list(n ORDER BY bin) FROM (SELECT floor(weight / 100) AS bin, COUNT(*) AS n FROM orders WHERE weight IS NOT NULL GROUP BY 1)"},

	{name: "SELECT DISTINCT", sql: "SELECT DISTINCT country, units FROM orders ORDER BY 1, 2 LIMIT 20 OFFSET 100"},
	{name: "top rows", sql: "SELECT ts, buyer, weight FROM orders ORDER BY weight DESC NULLS LAST, ts LIMIT 20 OFFSET 5"},
	{name: "no table", sql: "SELECT 1 + 2, UPPER('a')"},
	{name: "subquery in FROM", sql: "SELECT n, COUNT(*) FROM (SELECT buyer, COUNT(*) AS n FROM orders GROUP BY 1) GROUP BY 1 ORDER BY 1"},
	{name: "subquery in IN", sql: "SELECT SUM(units) FROM orders WHERE buyer IN (SELECT buyer FROM orders WHERE product = 7)"},
	{name: "scalar subquery", sql: "SELECT COUNT(*) FROM orders WHERE weight > (SELECT AVG(weight) FROM orders)"},
	{name: "WITH", sql: "WITH days AS (" + byDay + ") SELECT day, n FROM days WHERE n = (SELECT MAX(n) FROM days) ORDER BY 1"},
	{name: "UNION", sql: "SELECT product FROM orders WHERE weight > 999.5 UNION SELECT units FROM orders WHERE NOT paid ORDER BY 1 LIMIT 50"},
	{name: "windows", sql: "SELECT day, country, SUM(n) OVER (PARTITION BY country ORDER BY day), n - LAG(n) OVER (PARTITION BY country ORDER BY day), " +
		"RANK() OVER (PARTITION BY day ORDER BY n DESC) FROM (" + byDay + ") ORDER BY 1, 2 LIMIT 200"},
	{name: "gap filling", sql: "SELECT hour, COALESCE(n, 0) FROM GENERATE_SERIES(TIMESTAMP '2026-09-21', TIMESTAMP '2026-09-28', INTERVAL '1 hour') AS s(hour) " +
		"LEFT JOIN (SELECT DATE_TRUNC('hour', ts) AS hour, COUNT(*) AS n FROM orders WHERE weight > 990 GROUP BY 1) AS counts USING (hour) ORDER BY 1"},
	{name: "join", sql: "SELECT category, SUM(units) FROM orders JOIN (SELECT * FROM prices WHERE period = 0) AS p USING (product) GROUP BY 1 ORDER BY 1"},
	{name: "LEFT JOIN between dates", sql: "SELECT category, SUM(units * list_price) FROM orders AS o " +
		"LEFT JOIN prices AS p ON o.product = p.product AND o.shipped >= valid_from AND o.shipped < valid_to GROUP BY 1 ORDER BY 1"},
}
