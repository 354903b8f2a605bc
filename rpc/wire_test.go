package rpc

import (
	"reflect"
	"testing"
	"time"

	"github.com/gamaydb/gamay/query/exec"
	"github.com/gamaydb/gamay/schema"
	"github.com/gamaydb/gamay/sql"
	"github.com/gamaydb/gamay/tenancy"
	"github.com/gamaydb/gamay/vector"
)

var sample = Request{
	SQL: "SELECT :a", Params: sql.Params{"a": {Type: schema.Varchar, Value: vector.Value{Str: "x"}}, "b": {Value: vector.Value{Null: true}}},
	Call: exec.Call{Scope: tenancy.OfClaims(tenancy.Claims{Tenants: []string{"t1"}, Tables: []string{}, Filters: []tenancy.Filter{{Column: "c", Values: []string{"v"}}}}), Now: 7, Zone: time.UTC, PlainScan: true,
		Inputs: []vector.Batch{nil, {{Ints: []int64{5}}}}}, Needs: []int{1}, Stage: 2,
	Part: Part{Shards: []Shard{{ShardID{"id", 2}, 3, 9, 11}}, Finish: true}, MaxStaleness: NoStalenessLimit,
}

func checkRoundTrip(t *testing.T, want Request) {
	got, err := decodeRequest(want.Encode().appendWith(nil, want.Part))
	if err != nil {
		t.Fatal(err)
	}
	for _, stage := range want.Needs {
		if got.Call.Inputs[stage].Len() != want.Call.Inputs[stage].Len() {
			t.Fatalf("input %d is %v, want %v", stage, got.Call.Inputs[stage], want.Call.Inputs[stage])
		}
	}
	got.Call.Deadline, got.Call.Inputs = want.Call.Deadline, want.Call.Inputs
	if !reflect.DeepEqual(got.Call, want.Call) || !reflect.DeepEqual(got.Part, want.Part) || got.SQL != want.SQL || len(got.Params) != len(want.Params) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func FuzzRequest(f *testing.F) {
	f.Add(sample.Encode().appendWith(nil, sample.Part))
	f.Fuzz(func(t *testing.T, data []byte) {
		if request, err := decodeRequest(data); err == nil {
			checkRoundTrip(t, *request)
		}
	})
}

func TestRequestSurvivesTheWire(t *testing.T) { checkRoundTrip(t, sample) }
