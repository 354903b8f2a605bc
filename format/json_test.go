package format

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/vector"
)

var table = schema.SystemTable("t", "ts TIMESTAMP, s VARCHAR, i INT, n BIGINT, f FLOAT, d DOUBLE, b BOOLEAN, p DECIMAL(5,2), j JSON, y BYTES, day DATE, l INT[]")

// records maps a record with one field to its value, or to part of the reason for refusing it.
var records = map[string]string{
	`{"n": 9007199254740993}`:             "9007199254740993",
	`{"n": -9223372036854775808}`:         "-9223372036854775808",
	`{"n": "12"}`:                         "12",
	`{"N": 1.5e3}`:                        "1500",
	`{"n": 21000000000000000000}`:         "out of range for BIGINT",
	`{"n": 1.5}`:                          "not a whole number",
	`{"i": 2147483648}`:                   "out of range for INT",
	`{"f": 1e39}`:                         "out of range for FLOAT",
	`{"d": "-Infinity"}`:                  "-Inf",
	`{"s": "\ud83d\ude00\n"}`:             "😀\n",
	`{"s": 1.50}`:                         "1.50",
	"{\"s\": \"\xff\"}":                   "UTF-8",
	`{"b": 2}`:                            "out of range for BOOLEAN",
	`{"ts": "1970-01-01T01:00:01+01:00"}`: "1000",
	`{"ts": 1800000000}`:                  "looks like seconds",
	`{"ts": 1800000000000000}`:            "looks like microseconds",
	`{"p": 1.250}`:                        "125",
	`{"p": 1.255}`:                        "more decimals than DECIMAL(5,2) keeps",
	`{"p": 1000}`:                         "out of range for DECIMAL(5,2)",
	`{"j": {"a": [1, true]}}`:             `{"a":[1,true]}`,
	`{"j": "5"}`:                          `"5"`,
	`{"y": "AQID"}`:                       "pairs of hex digits",
	`{"day": 20270131}`:                   "is not a DATE",
	`{"l": [1, "x"]}`:                     "not a number",
	`{"l": [[1]]}`:                        "an array is not",
	`{"i": [1]}`:                          "an array is not",
	`{"i": 1, "I": 2}`:                    "twice",
	`{"i": 1}{`:                           "more after the object",
	`{"i": 1`:                             "not valid JSON",
	`[{"i": 1}]`:                          "not a JSON object",
}

func describe(batch vector.Batch) string {
	var cells []any
	for i := range batch {
		for row := range batch[i].Len() {
			if v := batch[i].Value(row); !v.Null {
				cells = append(cells, []any{v.Int, v.Float, v.Str}[batch[i].Kind])
			}
		}
	}
	return fmt.Sprint(cells...)
}

func TestAValueIsStoredAsMeantOrRefused(t *testing.T) {
	decoder := NewJSONDecoder(table)
	for record, want := range records {
		batch := vector.NewBatch(table.Columns)
		if err := decoder.Decode([]byte(record), batch); err == nil && describe(batch) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q, %v; want %q", record, describe(batch), err, want)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "{\"s\": \"é\"}\n{\"s\": \"b\"}\n"
	wide := []byte("\xff\xfe")
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, file := range []string{"\ufeff" + clean, strings.ReplaceAll(clean, "\n", " \r\n\r\n"), strings.TrimSpace(clean), string(wide)} {
		var got string
		err := ReadJSONLines(strings.NewReader(file), table, func(batch vector.Batch) error {
			got += describe(batch)
			return nil
		})
		if err != nil || got != "éb" {
			t.Errorf("%q: got %q, %v", file, got, err)
		}
	}
}

func FuzzJSONRecord(f *testing.F) {
	for record := range records {
		f.Add(record)
	}
	for _, value := range []string{"0", "-0", "01", "-", "1.", "-0.0", "12.50", "1e2", "123456789012345678", "true", "false", "null", "nul",
		`"é"`, `"a\\"`, `"1234567\"9"`, "\"12345678\t\"", `""`, `"`, `"2027-01-31"`} {
		for _, c := range table.Columns {
			f.Add(fmt.Sprintf(`{"other":%s, %q: %s}`, value, c.Name, value))
		}
	}
	f.Fuzz(func(t *testing.T, record string) {
		batch := vector.NewBatch(table.Columns)
		decoder := NewJSONDecoder(table)
		err := decoder.Decode([]byte(record), batch)
		// The first record of a kind takes the general way, and the second may take the short one.
		again := vector.NewBatch(table.Columns)
		if errAgain := decoder.Decode([]byte(record), again); fmt.Sprint(errAgain) != fmt.Sprint(err) || describe(again) != describe(batch) {
			t.Fatalf("first %q, %v; then %q, %v", describe(batch), err, describe(again), errAgain)
		}
		for i := range batch {
			if batch[i].Len() != vector.Bit(err == nil) {
				t.Fatalf("column %d has %d values after %v", i, batch[i].Len(), err)
			}
		}
		if err == nil && !json.Valid([]byte(strings.TrimPrefix(record, "\ufeff"))) {
			t.Fatal("invalid JSON was accepted")
		}
	})
}
