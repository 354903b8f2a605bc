package realtime

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Status says how far a consumer has come.
type Status struct {
	Partitions []PartitionStatus
	Err        error // why it is stuck, if it is
}

// PartitionStatus has the next offset to read, and the end of the committed records when last asked.
type PartitionStatus struct {
	Partition   int32
	Offset, End int64
}

// Status returns the consumer's state.
func (c *Consumer) Status() Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	status := Status{Err: errors.Join(c.kafkaErr, c.writeErr, c.commitErr)}
	if c.paused {
		status.Err = errors.Join(errPaused, status.Err)
	} else if status.Err != nil && c.mustWait() {
		status.Err = fmt.Errorf("consumption waits until rows can be sealed: %w", status.Err)
	}
	for _, partition := range slices.Sorted(maps.Keys(c.offsets.Partitions)) {
		offset := c.passed(partition)
		status.Partitions = append(status.Partitions, PartitionStatus{partition, offset, max(c.ends[partition], offset)})
	}
	return status
}
