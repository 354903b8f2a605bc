//go:build integration

package realtime_test

import (
	"context"
	"log"
	"testing"

	"github.com/gamaydb/gamay/rig"
)

// TestMain runs this package's tests against Apache Kafka, but for those that script a fake one.
func TestMain(m *testing.M) {
	r, err := rig.New()
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()
	kafka, err := r.KafkaAt(context.Background(), r.Address(), "log.cleaner.backoff.ms=200")
	if err != nil {
		log.Panic(err)
	}
	realKafka = kafka.Address
	m.Run()
}
