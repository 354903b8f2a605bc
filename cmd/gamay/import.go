package main

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/gamaydb/gamay/loadtest/progress"
)

type importCommand struct {
	connection
	Table  string   `arg:"" help:"The table, which must exist."`
	Paths  []string `arg:"" name:"path" type:"existingfile" help:"Files. Each is loaded whole or not at all."`
	Format string   `enum:"auto,parquet,json" default:"auto" help:"parquet, json (an object on each line), or auto to go by the file."`
	Again  bool     `help:"Load a file even if the table has had the same bytes before."`
}

func (c *importCommand) Run(ctx context.Context) error {
	for _, path := range c.Paths {
		if err := c.importFile(ctx, path); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

func (c *importCommand) importFile(ctx context.Context, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	// The key is the content's hash, so running the command again after a failure doubles nothing.
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	if err != nil {
		return err
	}
	key := hex.EncodeToString(hash.Sum(nil))
	if c.Again {
		key = ""
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return fmt.Errorf("it must be a file, not a pipe: %w", err)
	}
	bar := progress.Bytes(size, filepath.Base(path))
	outcome, err := c.client().Import(ctx, c.Table, c.formatOf(file), key, io.TeeReader(file, bar))
	_ = bar.Finish()
	switch {
	case err != nil:
		return err
	case outcome.Repeated:
		fmt.Printf("%s: nothing loaded; its %d rows were imported before (--again loads them once more)\n", path, outcome.Rows)
	default:
		fmt.Printf("%s: %d rows\n", path, outcome.Rows)
	}
	return nil
}

func (c *importCommand) formatOf(file *os.File) string {
	if c.Format != "auto" {
		return c.Format
	}
	var magic [4]byte
	if _, err := file.ReadAt(magic[:], 0); err == nil && string(magic[:]) == "PAR1" {
		return "parquet"
	}
	return "json"
}
