package server_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/gamaydb/gamay/internal/testbed"
	"github.com/gamaydb/gamay/loadtest/workload"
)

const everything = "SELECT COUNT(*), SUM(bytes), MAX(trace_id), MIN(endpoint), SUM(status_code), MAX(latency_ms), MIN(ts) FROM events"

// withSegments starts a node whose deep store shares no file with it.
func withSegments(t *testing.T) (bed *testbed.Bed, deep, want string) {
	t.Parallel()
	bed, deep = testbed.Single(t), t.TempDir()
	bed.Stop()
	bed.Config.DeepStore = "file://" + deep
	bed.Start()
	bed.Exec("%s", workload.CreateTable("events", ""))
	for range 2 {
		var file bytes.Buffer
		data := workload.Dataset{Rows: 30_000, Tenants: 3, End: workload.DefaultEnd}
		testbed.Must(t, data.WriteParquet(&file, workload.Part{To: data.Rows}))
		_, err := bed.Import(t.Context(), "events", "parquet", "", &file)
		testbed.Must(t, err)
	}
	return bed, deep, testbed.Text(bed.Exec(everything), nil)
}

func spoilAll(t *testing.T, pattern string, spoil func(file *os.File, size int64) error) {
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatal("there is no file like", pattern)
	}
	for _, path := range paths {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		testbed.Must(t, err)
		info, err := file.Stat()
		testbed.Must(t, errors.Join(err, spoil(file, info.Size()), file.Close()))
	}
}

func overwrite(file *os.File, size int64) error {
	_, err := file.WriteAt(bytes.Repeat([]byte{0x55}, int(size/2)), size/4)
	return err
}

func TestDamagedCopiesAreFetchedAgain(t *testing.T) {
	for name, spoil := range map[string]func(*os.File, int64) error{
		"overwritten": overwrite,
		"cut short":   func(file *os.File, size int64) error { return file.Truncate(size / 3) },
		"emptied":     func(file *os.File, _ int64) error { return file.Truncate(0) },
		"deleted":     func(file *os.File, _ int64) error { return os.Remove(file.Name()) },
	} {
		t.Run(name, func(t *testing.T) {
			bed, _, want := withSegments(t)
			copies := filepath.Join(bed.Config.DataDir, "segments", "*.seg")
			bed.Stop()
			spoilAll(t, copies, spoil)
			bed.Start()
			bed.Want(everything, want)
			if runtime.GOOS != "linux" {
				return
			}
			spoilAll(t, copies, spoil) // now that the pages count as verified
			bed.Want(everything, want)
		})
	}
}

func TestAMergeDoesNotTakeInDamage(t *testing.T) {
	bed, _, want := withSegments(t)
	spoilAll(t, filepath.Join(bed.Config.DataDir, "segments", "*.seg"), overwrite)
	bed.Exec("ALTER TABLE events COMPACT")
	bed.Want("SELECT COUNT(*) FROM system.segments", "1")
	bed.Want(everything, want)
}

func TestADamagedDownloadIsRefused(t *testing.T) {
	bed, deep, _ := withSegments(t)
	bed.Stop()
	testbed.Must(t, os.RemoveAll(filepath.Join(bed.Config.DataDir, "segments")))
	spoilAll(t, filepath.Join(deep, "*", "*", "*.seg"), overwrite)
	bed.Start()
	bed.WantError("SELECT COUNT(*) FROM events", "unavailable", "is damaged in the deep store")
}
