package api

import (
	"encoding/json"
	"testing"

	"github.com/gamaydb/gamay/errcode"
)

func FuzzQueryRequest(f *testing.F) {
	f.Add(`{"sql": "SELECT :a", "params": {"a": -1.5e3, "b": "\u00e9", "c": null}, "options": {"timeout_ms": 5, "time_zone": "UTC"}}`, false)
	f.Add(`{"sql": "x", "options": {"wait_for": [1]}}`, false)
	f.Add(`{"queries": [{"sql": "SELECT 1"}, {"name": "q", "params": {"a": true}}], "options": null}`, true)
	f.Fuzz(func(t *testing.T, body string, batch bool) {
		var r queryRequest
		err := r.decode([]byte(body), batch)
		if err != nil && errcode.Of(err) != errcode.BadRequest && errcode.Of(err) != errcode.LimitExceeded {
			t.Fatalf("the error has code %s: %v", errcode.Of(err), err)
		}
		if err == nil && body[0] != "\ufeff"[0] && !json.Valid([]byte(body)) {
			t.Fatal("invalid JSON was accepted")
		}
	})
}
