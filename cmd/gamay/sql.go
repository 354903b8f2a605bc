package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/gamaydb/gamay/client"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/sql"
)

type sqlCommand struct {
	connection
	Statement string `arg:"" optional:"" help:"One statement, or several with semicolons between them."`
	Output    string `short:"o" enum:"table,json" default:"table" help:"How to print results: table or json."`
	TimeZone  string `placeholder:"ZONE" help:"The time zone of DATE_TRUNC and of times written without an offset."`
	Latest    bool   `help:"Wait for all that Kafka holds now."`
}

func (c *sqlCommand) Run(ctx context.Context) error {
	script := c.Statement
	if script == "" {
		text, err := io.ReadAll(format.Text(os.Stdin))
		if err != nil {
			return err
		}
		script = string(text)
	}
	statements, err := sql.Split(script)
	if err != nil {
		return err
	}
	options := map[string]any{"time_zone": c.TimeZone}
	if c.Latest {
		options["wait_for"] = "latest"
	}
	for i, statement := range statements {
		result, err := c.client().Query(ctx, client.Query{SQL: statement, Options: options})
		if err != nil && len(statements) > 1 {
			return fmt.Errorf("statement %d: %w", i+1, err)
		} else if err != nil {
			return err
		}
		if err := c.print(result); err != nil {
			return err
		}
	}
	return nil
}

func (c *sqlCommand) print(result *client.Result) error {
	if c.Output == "json" {
		return json.NewEncoder(os.Stdout).Encode(result)
	}
	elapsed := time.Duration(result.Stats.ElapsedMicros) * time.Microsecond
	if len(result.Columns) == 0 {
		fmt.Fprintf(os.Stderr, "OK (%v)\n", elapsed)
		return nil
	}
	defer fmt.Fprintf(os.Stderr, "(%d rows, %v)\n", len(result.Rows), elapsed)
	return writeTable(os.Stdout, result)
}

func writeTable(out io.Writer, result *client.Result) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	cells := make([]string, len(result.Columns))
	for i, c := range result.Columns {
		cells[i] = cellText(c.Name, false)
	}
	fmt.Fprintln(table, strings.Join(cells, "\t"))
	for _, row := range result.Rows {
		for i, cell := range row {
			cells[i] = cellText(cell, len(row) == 1 && len(result.Rows) == 1)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

// cellText quotes text with control characters, which would break the table or steer the terminal.
// A cell that stands alone may span lines.
func cellText(cell any, alone bool) string {
	switch cell := cell.(type) {
	case nil:
		return "NULL"
	case string:
		if strings.ContainsFunc(cell, func(r rune) bool { return unicode.IsControl(r) && (r != '\n' || !alone) }) {
			return strconv.Quote(cell)
		}
		return cell
	}
	text, _ := json.Marshal(cell) // it was decoded from JSON
	return string(text)
}
