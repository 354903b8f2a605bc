package pagefile

import (
	"encoding/binary"
	"log/slog"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// changes is the process's inotify queue, or -1.
var changes = sync.OnceValue(func() int {
	queue, _ := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK) // watch reports a failure
	return queue
})

var warnUnwatched sync.Once

func watch(path string) int32 {
	id, err := unix.InotifyAddWatch(changes(), path, unix.IN_MODIFY)
	if err != nil {
		warnUnwatched.Do(func() {
			slog.Warn("cannot watch segments for writes by other programs; raise the limits in /proc/sys/fs/inotify", "error", err)
		})
		return unwatched
	}
	return int32(id)
}

func unwatch(id int32) { _, _ = unix.InotifyRmWatch(changes(), uint32(id)) } // it may be gone with its file

// changesPending is on every query's path. The call never blocks, so the scheduler need not know of it.
func changesPending() bool {
	var bytes int32
	_, _, _ = unix.RawSyscall(unix.SYS_IOCTL, uintptr(changes()), unix.TIOCINQ, uintptr(unsafe.Pointer(&bytes)))
	return bytes > 0
}

// takeChanges returns the watches of the files that have been written to.
func takeChanges() map[int32]bool {
	changed := map[int32]bool{}
	var events [256 * unix.SizeofInotifyEvent]byte // those of a watch on a file have no name
	for {
		n, _ := unix.Read(changes(), events[:])
		if n <= 0 {
			return changed
		}
		for at := 0; at < n; at += unix.SizeofInotifyEvent {
			if id, mask := binary.NativeEndian.Uint32(events[at:]), binary.NativeEndian.Uint32(events[at+4:]); mask&(unix.IN_MODIFY|unix.IN_Q_OVERFLOW) != 0 {
				changed[int32(id)] = true
			}
		}
	}
}
