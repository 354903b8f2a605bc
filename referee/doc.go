// Package referee compares Gamay's answers with DuckDB's. It is a module of its own because
// DuckDB needs cgo, and it holds only tests.
package referee
