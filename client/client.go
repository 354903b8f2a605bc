// Package client calls Gamay's HTTP interface, for the commands, the load test and the tests.
//
// Invariants:
//   - Numbers in results keep all their digits.
//   - A refusal comes back as an *Error with the server's status, code and message.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Client calls one broker with one token. It is safe for concurrent use.
type Client struct {
	URL   string // such as http://127.0.0.1:8099
	Token string
}

// As returns a client of the same broker with another token.
func (c Client) As(token string) Client { return Client{c.URL, token} }

// Error is a request that the server refused or failed.
type Error struct {
	Status  int    `json:"-"`
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Query is a statement with its parameters and options.
type Query struct {
	SQL     string         `json:"sql"`
	Params  map[string]any `json:"params,omitempty"`
	Options map[string]any `json:"options,omitempty"`
}

// Result is the reply to a Query. A cell is nil, a bool, a string or a json.Number.
type Result struct {
	Columns []Column `json:"columns"`
	Rows    [][]any  `json:"rows"`
	Stats   Stats    `json:"stats"`
}

// Column describes a column of a Result.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// Stats describes the work behind a Result.
type Stats struct {
	ElapsedMicros int64     `json:"elapsed_us"`
	RowsScanned   int64     `json:"rows_scanned"`
	StarTreeNodes int64     `json:"star_tree_nodes"`
	HasGaps       bool      `json:"has_gaps"`
	FreshAsOf     time.Time `json:"fresh_as_of,omitzero"`
}

// SQL runs a statement that has no parameters or options.
func (c Client) SQL(ctx context.Context, text string) (*Result, error) {
	return c.Query(ctx, Query{SQL: text})
}

// Query runs a statement.
func (c Client) Query(ctx context.Context, q Query) (*Result, error) {
	result := &Result{}
	return result, c.postJSON(ctx, "/v1/query", q, result)
}

// Grant describes a tenant token. Fields that are not set take the server's defaults; an empty list allows nothing.
type Grant struct {
	Tenant  any            `json:"tenant"` // an id, or a list of them
	TTL     string         `json:"ttl,omitempty"`
	Tables  []string       `json:"tables,omitzero"`
	Queries []string       `json:"queries,omitzero"`
	Filters map[string]any `json:"filters,omitempty"`
}

// Mint returns a new tenant token.
func (c Client) Mint(ctx context.Context, grant Grant) (string, error) {
	var reply struct{ Token string }
	err := c.postJSON(ctx, "/v1/tokens", grant, &reply)
	return reply.Token, err
}

// Imported describes a finished import.
type Imported struct {
	Rows     int64  `json:"rows"`
	ID       string `json:"import_id"`
	Repeated bool   `json:"repeated"`
}

// Import loads a file, unless the key is that of an earlier import.
func (c Client) Import(ctx context.Context, table, format, key string, content io.Reader) (reply Imported, err error) {
	path := "/v1/tables/" + url.PathEscape(table) + "/import?format=" + url.QueryEscape(format)
	err = c.post(ctx, path, http.Header{"Idempotency-Key": {key}}, content, &reply)
	return reply, err
}

func (c Client) postJSON(ctx context.Context, path string, request, reply any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return c.post(ctx, path, http.Header{"Content-Type": {"application/json"}}, bytes.NewReader(body), reply)
}

func (c Client) post(ctx context.Context, path string, header http.Header, body io.Reader, reply any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(c.URL, "/")+path, body)
	if err != nil {
		return err
	}
	request.Header = header
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(c.Token))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("cannot reach Gamay: %w", err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return fmt.Errorf("reading Gamay's reply: %w", err)
	}
	return Decode(response.StatusCode, data, reply)
}

// Decode reads a reply that has the given HTTP status.
func Decode(status int, body []byte, reply any) error {
	if status == http.StatusOK {
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.UseNumber()
		return decoder.Decode(reply)
	}
	var failure struct{ Error Error }
	if json.Unmarshal(body, &failure) != nil || failure.Error.Message == "" {
		failure.Error.Message = fmt.Sprintf("the reply has status %d and does not look like Gamay's", status)
	}
	failure.Error.Status = status
	return &failure.Error
}
