// Package integration tests Gamay's programs as real processes, with Apache Kafka, etcd and DuckDB.
// Its tests need the build tag integration, Java 17, Maven and Python 3, and read public data from
// the folder that GAMAY_TEST_DATA names.
package integration
