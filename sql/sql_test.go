package sql

import (
	"slices"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/errcode"
)

var expressions = map[string]string{
	"a+b*c":                             "a + b * c",
	"(a+b)*c":                           "(a + b) * c",
	"a-(b-c)":                           "a - (b - c)",
	"- - 1":                             "-(-1)",
	"not a=1 and b or c":                "NOT a = 1 AND b OR c",
	"a not between 1 and 2":             "NOT a BETWEEN 1 AND 2",
	"a != 'it''s' /* c */ -- d":         "a <> 'it''s'",
	`t."select" is not null`:            `NOT t."select" IS NULL`,
	"x::bigint":                         "CAST(x AS BIGINT)",
	"case a when 1 then .5 end":         "CASE WHEN a = 1 THEN .5 ELSE NULL END",
	"COUNT(*) filter (where a in(1,2))": "count(*) FILTER (WHERE a IN (1, 2))",
	"now() - interval 15 minutes":       "now() - INTERVAL 15 MINUTE",
	"a like 'x' escape '!'":             "a LIKE 'x' ESCAPE '!'",
	"extract(dow from ts) // 2":         "date_part('dow', ts) // 2",
	"j->'a'->>'b' = [1, 2][1]":          "j -> 'a' ->> 'b' = element_at(array(1, 2), 1)",
	"try_cast(a as numeric(20, 2)[])":   "TRY_CAST(a AS DECIMAL(20,2)[])",
	"trim(leading 'x' from a)":          "ltrim(a, 'x')",
	"a in (with w as (select 1) select * from w union all select 2)": "a IN (SELECT …)",
	"sum(a) over (partition by b order by c rows 2 preceding)":       "sum(a) OVER (…)",
	"-9223372036854775808": "-9223372036854775808",
}

func TestExpressionsPrintInStandardSpelling(t *testing.T) {
	for text, want := range expressions {
		if list, err := ParseExprs(text); err != nil || list[0].String() != want {
			t.Errorf("%s: got %v, %v; want %s", text, list, err, want)
		}
	}
}

func TestErrorsPointAtThePlace(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT é,\n  'open":          "the ' here is never closed (line 2, column 3)",
		"SELECT é é é":                `found "é" (line 1, column 12)`,
		"SELECT 1x":                   "a number runs into a name (line 1, column 8)",
		"SELECT 1e999":                "out of range",
		"SELECT 1; SELECT 2":          "expected the end of the statement",
		"CREATE TABLE t (a INTERVAL)": "type INTERVAL is not supported",
		"SELECT " + strings.Repeat("NOT ", 500) + "a": "limit on nesting",
		"SELECT 1" + strings.Repeat("+1", 5000):       "operators are chained",
	} {
		if _, err := Parse(text, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %s", text, err, want)
		}
	}
}

func TestShapeIgnoresOnlyValues(t *testing.T) {
	key := func(text string) string {
		var s Shape
		if err := s.Scan(text, Params{"p": {Type: 3}}); err != nil {
			t.Fatal(err)
		}
		return string(s.Key)
	}
	base := key("SELECT a FROM t WHERE b = 1 AND c = 'x'")
	if key("SELECT a FROM t WHERE b = :p AND c = 'y''z'") != base {
		t.Error("values change the shape")
	}
	if key("SELECT a FROM t WHERE b = 1.0 AND c = 'x'") == base || key(`SELECT a FROM t WHERE b = 1 AND c = "x"`) == base {
		t.Error("types or names do not change the shape")
	}
}

func TestSplit(t *testing.T) {
	got, err := Split("-- first;\nSELECT ';' ;; /* ; */ SELECT \";\"")
	if want := []string{"SELECT ';' ", `SELECT ";"`}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzParse(f *testing.F) {
	for text := range expressions {
		f.Add(text)
		f.Add("EXPLAIN SELECT DISTINCT " + text + "\nAS x FROM t u LEFT JOIN (SELECT 1) v(k) USING (k) WHERE a GROUP BY 1 HAVING b ORDER BY c DESC NULLS FIRST LIMIT 1 OFFSET 2")
	}
	f.Add("CREATE TABLE IF NOT EXISTS t (a INT NOT NULL, b DOUBLE PRECISION) WITH (x = 'y', z = 1)")
	f.Add("ALTER TABLE t SET (x = 'y', z = 1)")
	f.Add("CREATE OR REPLACE QUERY q(a INT DEFAULT -1, b TIMESTAMP, c VARCHAR DEFAULT NULL) AS SELECT :a, :b, :c")
	f.Add("CREATE KEY k ROLE read")
	f.Add("ALTER SERVER 'a' DRAIN")
	f.Add("RESTORE FROM 's3://b' WITH (cluster = 'c')")
	f.Fuzz(func(t *testing.T, text string) {
		statement, err := Parse(text, nil)
		if err != nil && errcode.Of(err) == errcode.Internal {
			t.Fatalf("the error has no code: %v", err)
		}
		if shapeErr := new(Shape).Scan(text, nil); err == nil && shapeErr != nil && IsQuery(text) {
			t.Fatalf("it parses and has no shape: %v", shapeErr)
		}
		if create, ok := statement.(*CreateTable); ok {
			if _, err := Parse(FormatCreateTable(&create.Definition), nil); err != nil {
				t.Fatalf("its printed form does not parse: %v", err)
			}
		}
		list, err := ParseExprs(text)
		if err != nil || len(text) > 100 {
			return
		}
		printed := list[0].String()
		if again, err := ParseExprs(printed); !strings.Contains(printed, "…") && (err != nil || again[0].String() != printed) {
			t.Fatalf("printed as %s, which reads as %v, %v", printed, again, err)
		}
	})
}
