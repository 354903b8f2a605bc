package rig

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"time"
)

// CPU returns the user and system time of all of a process's threads so far. It needs Linux.
func CPU(pid int) (total time.Duration, _ error) {
	const tick, userField, systemField = 10 * time.Millisecond, 11, 12
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	// The fields are counted from the end of the program's name, which may hold spaces.
	for _, field := range bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])[userField : systemField+1] {
		ticks, err := strconv.ParseInt(string(field), 10, 64)
		if err != nil {
			return 0, err
		}
		total += time.Duration(ticks) * tick
	}
	return total, nil
}
