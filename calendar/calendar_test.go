package calendar

import (
	"math/rand/v2"
	"testing"
	"time"
)

var spellings = map[string]string{
	"2027-01-31":                       "2027-01-31T00:00:00.000Z",
	"2027-01-31 08:30":                 "2027-01-31T08:30:00.000Z",
	"2027-01-31T08:30:15.1239Z":        "2027-01-31T08:30:15.123Z",
	"2027-01-31 08:30:15.000000+05:30": "2027-01-31T03:00:15.000Z",
	"2027-01-31T23:30:00-0100":         "2027-02-01T00:30:00.000Z",
	"0001-01-01":                       "0001-01-01T00:00:00.000Z",
	"2027-02-29":                       "",
	"01/02/2027":                       "",
	"2027-01-31T24:00":                 "",
	"2027-01-31T08:30 CET":             "",
	"9999-12-31T23:00-02":              "",
}

func TestParse(t *testing.T) {
	for text, want := range spellings {
		if got, ok := Parse(text, time.UTC); ok != (want != "") || ok && Format(got) != want {
			t.Errorf("%s: got %s, %t; want %q", text, Format(got), ok, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range spellings {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, ok := Parse(text, time.UTC)
		if !ok {
			return
		}
		if again, ok := Parse(Format(got), time.UTC); !ok || again != got {
			t.Fatalf("%d is written as %s, which reads as %d", got, Format(got), again)
		}
		if want, err := time.Parse(time.RFC3339, text); err == nil && want.UnixMilli() != got {
			t.Fatalf("got %d, want %d", got, want.UnixMilli())
		}
	})
}

func TestTruncateHoldsUntilItSays(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, name := range []string{"UTC", "America/Sao_Paulo", "Australia/Lord_Howe", "Asia/Kathmandu", "Pacific/Apia", "America/Havana"} {
		zone, err := Zone(name)
		if err != nil {
			t.Fatal(err)
		}
		for unitName, unit := range units {
			for range 300 {
				_, change := offsetAt(1_300_000_000_000+r.Int64N(3000*Day), zone)
				at := min(change, 1_700_000_000_000) + r.Int64N(4*Day) - 2*Day
				start, until := unit.Truncate(at, zone)
				if last, _ := unit.Truncate(until-1, zone); start > at || until <= at || last != start {
					t.Fatalf("%s in %s: %s gives %s until %s, but then %s", unitName, name, Format(at), Format(start), Format(until), Format(last))
				}
			}
		}
	}
}
