package referee

// A template has {c} for an expression of class c, {=c} for a literal of it, and {a|b} for one of
// some words. If DuckDB spells it otherwise, that follows " ~ ", with $1… for the same parts.
// A leading ! leaves it out where a time zone is set.
var scalars = map[class][]string{
	'i': {
		"({i} + {i}) ~ (CAST($1 AS BIGINT) + $2)", "({i} - {i}) ~ (CAST($1 AS BIGINT) - $2)", "({i} * {2|-3|7}) ~ (CAST($1 AS BIGINT) * $2)",
		"({i} % {2|5|-7})", "({i} // {2|-3})", "(- {i})", "abs({i})", "sign({f})", "round({i}, {-1|-2|1})", "mod({i}, 3)",
		"CAST({f} AS BIGINT)", "CAST({d} AS BIGINT)", "CAST({b} AS INT)", "({i})::BIGINT", "TRY_CAST({s} AS INT) ~ TRY_CAST(nullif(regexp_replace($1, '.*_.*', '', 's'), '') AS INT)",
		"TRY_CAST({o} AS INT)", "CAST({2.5|-1.5|'7.5'|' 12 '} AS INT)",
		"length({s})", "strlen({s})", "octet_length({y})", "strpos({s}, {s})", "position({=s} IN ({s}))", "ascii({s})",
		"{year|quarter|month|week|day|dayofyear|dayofweek|isodow|hour|minute|second|millisecond}({t})", "{year|month|day|dayofweek}({a})",
		"EXTRACT({year|dow|doy|hour|isoyear} FROM {t})", "date_part('{month|week|minute}', {t})",
		"!date_diff('{second|minute|hour|day|month|quarter|year}', {t}, {t})", "!date_sub('{minute|hour|day|week|year}', {t}, {t})",
		"({a} - {a})", "!EXTRACT({day|hour|minute} FROM {t} - {t})", "(epoch_ms({t}) % 100000)", "array_length({I})", "len({S})", "({I})[{1|2|-1|0|9}]",
		"CAST({j} ->> 'k' AS INT)", "json_array_length({j}) ~ CAST(json_array_length($1) AS BIGINT)", "CAST(json_extract({j}, '$.o.l[1]') AS BIGINT)",
		"int_div({i}, {3|-4}) ~ CAST(floor($1 / $2) AS BIGINT)", "toEpochHours({t}) ~ (epoch_ms($1) // 3600000)",
		"width_bucket({f}, 0, 200, 8) ~ CAST(CASE WHEN $1 IS NOT NULL THEN least(greatest(floor($1 / 25) + 1, 0), 9) END AS BIGINT)",
	},
	'x': {"CAST({i} AS BIGINT)", "({x} // 3)", "({x} % 1000003)", "TRY_CAST({w} AS BIGINT)"},
	'f': {"({f} + {f})", "({f} - {i})", "({f} * {2|-3|0.5e0})", "({i} / {2|-8})", "(- {f})", "abs({f})", "{floor|ceil|round|trunc}({f})",
		"CAST({i} AS DOUBLE)", "({f} % 4)"},
	'o': {"(- {o})", "abs({o})", "CAST({o} AS DOUBLE)", "(CAST({f} AS DOUBLE) / {i})", "(CAST({o} AS DOUBLE) * {f})", "round({f} / 7, {1|2|-1})",
		"CAST({d} AS DOUBLE)", "({d} / {3|7})", "TRY_CAST(CAST({f} AS VARCHAR) AS DOUBLE)", "epoch({t})"},
	'n': {"sqrt(abs({f}))", "ln(abs({f}) + 1)", "{log|log2|log10}(abs({i}) + 1)", "exp({f} / 4000)", "power(abs({f}), {2|0.5e0})", "cbrt({f})",
		"{sin|cos|atan|degrees|radians}({f})", "atan2({f}, 3)", "log(2, abs({f}) + 1)", "CAST({w} AS DOUBLE)", "({d} * {f})", "(pi() * {i})"},
	'd': {"({d} + {d})", "({d} - {i})", "({d} * {3|1.1|-0.25})", "({=d} - {d})", "(- {d})", "abs({d})", "round({d}, {0|1|3|-1})", "{floor|ceil|round|trunc}({d})",
		"CAST({i} AS DECIMAL(22, 2))", "CAST({d} AS DECIMAL({15|30}, {0|1|5}))", "CAST({f} AS DECIMAL(14, {1|3}))", "({d} % {7|0.3})", "TRY_CAST({d} AS DECIMAL(4, 1))"},
	// DuckDB drops decimals where it mixes types of 38 digits, so these all have one type.
	'w': {"({w} + {d})", "({w} - {w})", "(- {w})", "({w} * 3)", "CAST(round({w}, {2|-5}) AS DECIMAL(38, 10))", "CAST(floor({w}) AS DECIMAL(38, 10))",
		"CAST({x} AS DECIMAL(38, 10))", "CAST(CAST({d} AS DECIMAL(20, 2)) * CAST({d} AS DECIMAL(16, 3)) AS DECIMAL(38, 10))"},
	's': {"({s} || {s})", "concat({s}, {i}, {s})", "concat_ws({=s}, {s}, {s})", "{lower|upper|trim|ltrim|rtrim|reverse|md5}({s})", "trim({s}, 'aé')",
		"trim({leading|trailing|both} 'a' FROM {s})", "substring({s}, {0|1|2|5|-2})", "substr({s}, {0|1|3|-2}, {0|1|4})", "substring({s} FROM 2 FOR 3)",
		"{left|right}({s}, {0|2|-1|50})", "replace({s}, {=s}, {=s})", "split_part({s}, '{,|a| }', {1|2|-1|4})", "{lpad|rpad}({s}, {0|3|9}, '{.|éx}')",
		"repeat({s}, {0|2})", "chr(abs({i}) % 500 + 32) ~ chr(CAST(abs($1) % 500 + 32 AS INT))", "CAST({i} AS VARCHAR)", "CAST({x} AS VARCHAR)", "CAST({d} AS VARCHAR)",
		"CAST({f} + 0 AS VARCHAR)", "CAST({b} AS VARCHAR)", "!CAST({t} AS VARCHAR)", "CAST({a} AS VARCHAR)", "CAST({w} AS VARCHAR)",
		"regexp_extract({s}, '{[a-z]+|(a)(b)?|\\d\\d}')", "regexp_extract({s}, '(a|é)(.)', {1|2})", "regexp_replace({s}, '{a|[b-z]+|^.}', '{X|<\\0>}'{|, 'g'|, 'gi'})",
		"strftime({t}, '{%Y-%m-%d %H:%M:%S.%g|%y/%-m/%-d %I%p|%a %b %j|%G-W%V-%u}')", "to_char({t}, 'YYYY-MM-DD HH24:MI') ~ strftime($1, '%Y-%m-%d %H:%M')",
		"toDateTime({t}, 'yyyyMMdd') ~ strftime($1, '%Y%m%d')", "({j} ->> '{s|k|$.o.l[0]|$[1]|missing}')", "json_extract_string({j}, '$.o')",
		"({S})[{1|-2}]", "array_to_string({S}, '-') ~ CASE WHEN $1 IS NOT NULL THEN coalesce(array_to_string($1, '-'), '') END"},
	'b': {"({i} {=|<>|<|<=|>|>=} {i})", "({i} {=|<|>=} {=i})", "({i} {=|<>|<|>=} {2.5|3.0|-0.5})", "({x} {=|<>|<|>} {=x})", "({x} {<=|>} {9007199254740992.5|9223372036854775808})",
		"({f} {<|>=|=} {=f})", "({f} > {i})", "({o} {=|<>|<|>=} {o})", "({o} {=|<|>|<>} {0|1.1|-2.5|'NaN'})", "({d} {=|<|>=|<>} {=d})", "({d} {<|=} {d})", "({d} > {i})",
		"({w} {<|>} {w})", "({s} {=|<>|<|>=} {=s})", "({s} {=|<} {s})", "({t} {<|>=|>} {=t})", "({t} < {t})", "({a} {=|<|>=} {=a})", "({a} <= {t})", "({y} {=|<} {y})",
		"({b} AND {b})", "({b} OR {b})", "(NOT {b})", "({b} = {b})", "({b} IS {TRUE|NOT TRUE|FALSE})",
		"({i} IS {|NOT} NULL)", "({s} IS {|NOT} NULL)", "({I} IS NULL)", "({i} IS {|NOT} DISTINCT FROM {i})", "({s} IS DISTINCT FROM {s})",
		"({i} {|NOT} BETWEEN {=i} AND {=i})", "({t} BETWEEN {=t} AND {=t})", "({d} BETWEEN {=d} AND {d})",
		"({i} {|NOT} IN ({=i}, {=i}, {1|NULL|2.5}))", "({s} {|NOT} IN ({=s}, {=s}))", "({d} IN ({=d}, 0, 1.005))", "({i} IN ({i}, 3))", "({x} IN ({=x}, {=x}))",
		"({s} {|NOT} {LIKE|ILIKE} '{a%|%b|%a%|_|__%|é%|%a_c%|%|A_}')", "({s} LIKE '%{!_|!%}%' ESCAPE '!')", "{starts_with|ends_with|contains}({s}, {=s})",
		"regexp_matches({s}, '{^a|b$|[0-9]+|a.?b|É}'{|, 'i'})", "regexp_full_match({s}, '{a.*|\\w+}')", "{isnan|isinf|isfinite}({o})",
		"(CAST({t} AS DATE) {=|<|>=|>} {=a})", "(date_trunc('{hour|day|month}', {t}) {=|<=|>|<} {=t})", "({t} + INTERVAL '{1 day|90 minutes}' >= {=t})",
		"(year({t}) {=|<} {2026|2027})", "json_exists({j}, '{$.k|$.o.l}')", "list_contains({I}, {i})",
		"({I} {=|<|>=} {=i}) ~ any_of(list_transform($1, lambda e: e $2 $3))", "({S} = {s}) ~ any_of(list_transform($1, lambda e: e = $2))",
		"({=i} {<>|=} ANY({I})) ~ any_of(list_transform($3, lambda e: $1 $2 e))", "!({t} - {t} > INTERVAL '5 hours')",
		"({I} <> {=i}) ~ (NOT any_of(list_transform($1, lambda e: e = $2)))", "({I} BETWEEN 2 AND {3|6}) ~ any_of(list_transform($1, lambda e: e BETWEEN 2 AND $2))",
		"({S} IN ({=s}, {=s})) ~ any_of(list_transform($1, lambda e: e IN ($2, $3)))", "({S} LIKE 'a%') ~ any_of(list_transform($1, lambda e: e LIKE 'a%'))"},
	't': {"date_trunc('{second|minute|day|week|month|quarter|year}', {t})", "!date_trunc('hour', {t})", "({t} {+|-} INTERVAL '{15 minutes|1 hour 1 millisecond}')",
		"!({t} {+|-} INTERVAL {1|13} {DAY|WEEK|MONTH|YEAR})", "!time_bucket(INTERVAL '{7 seconds|5 minutes|6 hours|3 days|2 weeks|5 months}', {t})",
		"!time_bucket(INTERVAL '50 minutes', {t}, TIMESTAMP '2026-01-01 00:07:00')", "CAST({a} AS TIMESTAMP) ~ CAST($1 AS TIMETYPE)",
		"dateadd('hour', {i} % 100, {t}) ~ ($2 + to_hours(CAST($1 % 100 AS BIGINT)))", "!epoch_ms(epoch_ms({t}) + 5)", "!strptime(strftime({t}, '%d/%m/%Y %H'), '%d/%m/%Y %H')",
		"!round({t}, 300000) ~ time_bucket(INTERVAL '5 minutes', $1)",
		"!CAST(datetimeconvert({t}, '1:MILLISECONDS:EPOCH', '1:MILLISECONDS:EPOCH', '15:MINUTES') AS TIMESTAMP) ~ time_bucket(INTERVAL '15 minutes', $1)"},
	'a': {"CAST({t} AS DATE)", "({a} {+|-} {1|30})"},
	'j': {"({j} -> '{o|$.o.l|k}')"},
	'I': {"[{i}, {i}] ~ CAST([$1, $2] AS BIGINT[])"},
	'S': {"string_split({s}, '{,|a}')", "CAST({I} AS VARCHAR[])"},
}

// ofAnyClass have {?} for the class that is wanted.
var ofAnyClass = []string{"CASE WHEN {b} THEN {?} ELSE {?} END", "CASE WHEN {b} THEN {?} WHEN {b} THEN {?} END", "CASE {i} WHEN 1 THEN {?} ELSE {?} END",
	"coalesce({?}, {?})", "nullif({?}, {?})", "{least|greatest}({?}, {?})"}

var aggregates = map[class][]string{
	'i': {"count(*)", "count(*)", "count({i})", "count({s})", "count(DISTINCT {i})", "count(DISTINCT {s})", "count(DISTINCT {o})", "count(DISTINCT {w})", "count(DISTINCT {x})",
		"sum({i})", "sum(DISTINCT {i})", "count(*) FILTER (WHERE {b})", "sum({i}) FILTER (WHERE {b})", "count_if({b}) ~ count(*) FILTER (WHERE $1)",
		"percentile_disc({0.5|0.95|0|1|0.25}) WITHIN GROUP (ORDER BY {i})", "distinctcount({t}) ~ count(DISTINCT $1)"},
	'f': {"sum({f})", "sum(DISTINCT {f})", "median({f})", "quantile_cont({i}, 0.25)", "percentile_cont(0.75) WITHIN GROUP (ORDER BY {f}{| DESC})", "minmaxrange({f}) ~ (max($1) - min($1))"},
	'o': {"avg({f})", "quantile_disc({o}, 0.5)"},
	'n': {"avg({i})", "avg({d})", "avg({x}) ~ avg(CAST($1 AS HUGEINT))", "avg(DISTINCT {i})", "{var_pop|var_samp|stddev_pop|stddev}({f})", "variance({i})", "sum({n} * 0 + 1)"},
	'd': {"CAST(sum({d}) AS DECIMAL(22, 6))", "CAST(sum(DISTINCT {d}) AS DECIMAL(22, 6))", "quantile_disc({d}, 0.75)"},
	'w': {"sum({w})"},
	's': {"quantile_disc({s}, 0.5)", "string_agg(DISTINCT {s}, '+') ~ string_agg(DISTINCT $1, '+' ORDER BY $1)"},
	'b': {"bool_and({b})", "bool_or({b})"},
	'I': {"array_agg({i}) ~ list($1 ORDER BY $1) FILTER ($1 IS NOT NULL)", "histogram({f}, 0, 100, 2) ~ [count(*) FILTER ($1 >= 0 AND $1 < 50), count(*) FILTER ($1 BETWEEN 50 AND 100)]"},
}

var aggregatesOfAnyClass = []string{"min({?})", "max({?})", "max({?}) FILTER (WHERE {b})",
	"first({?} ORDER BY {t}) ~ first($1 ORDER BY $2, $1) FILTER ($2 IS NOT NULL)",
	"last({?}, {t}) ~ first($1 ORDER BY $2 DESC, $1 DESC) FILTER ($2 IS NOT NULL)",
	"arg_max({?}, {i}) ~ first($1 ORDER BY $2 DESC, $1 DESC) FILTER ($1 IS NOT NULL AND $2 IS NOT NULL)"}

// windows have TOTAL for an order without ties, and SOME for any.
var windows = map[class][]string{
	'i': {"row_number() OVER (TOTAL)", "{rank|dense_rank}() OVER (SOME)", "ntile({2|7}) OVER (TOTAL)", "sum({i}) OVER (SOME)", "count(*) OVER (PARTITION BY {b})",
		"sum({i}) OVER (TOTAL ROWS BETWEEN {2 PRECEDING|UNBOUNDED PRECEDING|90 PRECEDING|CURRENT ROW} AND {CURRENT ROW|1 FOLLOWING|UNBOUNDED FOLLOWING})",
		"count({s}) OVER (TOTAL ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING)", "count(DISTINCT {i}) OVER (SOME)", "count(*) FILTER (WHERE {b}) OVER (SOME)",
		"count(*) OVER (ORDER BY {i}{| DESC} RANGE BETWEEN {2|0} PRECEDING AND {CURRENT ROW|5 FOLLOWING})",
		"!sum({i}) OVER (ORDER BY {t} RANGE INTERVAL '{1 hour|7 days}' PRECEDING)"},
	'f': {"sum({f}) OVER (TOTAL)", "sum({f}) OVER ()"},
	'o': {"avg({f}) OVER (TOTAL ROWS 6 PRECEDING)", "{percent_rank|cume_dist}() OVER (SOME)"},
	'd': {"CAST(sum({d}) OVER (SOME) AS DECIMAL(22, 6))"},
}

var windowsOfAnyClass = []string{"{lag|lead}({?}{|, 2|, 0}) OVER (TOTAL)", "{first_value|last_value}({?}) OVER (TOTAL{| ROWS BETWEEN 1 PRECEDING AND 2 FOLLOWING})",
	"nth_value({?}, 2) OVER (TOTAL)", "{last_value|first_value|lag|lead}({?} IGNORE NULLS) OVER (TOTAL)", "{min|max}({?}) OVER (TOTAL ROWS {1|70} PRECEDING)"}
