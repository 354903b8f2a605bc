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
				start, until := Buckets(unit).Truncate(at, zone)
				if last, _ := Buckets(unit).Truncate(until-1, zone); start > at || until <= at || last != start {
					t.Fatalf("%s in %s: %s gives %s until %s, but then %s", unitName, name, Format(at), Format(start), Format(until), Format(last))
				}
			}
		}
	}
}

func TestPatterns(t *testing.T) {
	const at = 1801384215120 // 2027-01-31T08:30:15.120Z
	for _, c := range []struct {
		notation      Notation
		pattern, want string
		reads         bool
	}{
		{Strftime, "%Y-%m-%d %H:%M:%S.%g", "2027-01-31 08:30:15.120", true},
		{Strftime, "100%% of %A, week %V", "100% of Sunday, week 04", false},
		{Joda, "yyyy-MM-dd'T'HH:mm:ss.SSSZZ", "2027-01-31T08:30:15.120+00:00", true},
		{Postgres, `YYYY "Q"Q Mon`, "2027 Q1 Jan", false},
	} {
		p, err := c.notation.Compile(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		back, err := p.Parse(c.want, time.UTC)
		if got := string(p.Append(nil, at, time.UTC)); got != c.want || c.reads != (err == nil) || c.reads && back != at {
			t.Errorf("%s: writes %s, and reads %d, %v", c.pattern, got, back, err)
		}
	}
}

func FuzzPattern(f *testing.F) {
	f.Add(uint(0), "%Y-%m-%d %%", "2027-01-31 %")
	f.Add(uint(1), "yyyy''MM'T", "2027'01T")
	f.Fuzz(func(t *testing.T, notation uint, pattern, text string) {
		p, err := Notation(notation % 3).Compile(pattern)
		if err != nil {
			return
		}
		if at, err := p.Parse(text, time.UTC); err == nil && (!InRange(at) || len(p.Append(nil, at, time.UTC)) == 0) {
			t.Fatalf("it reads as %d", at)
		}
	})
}
