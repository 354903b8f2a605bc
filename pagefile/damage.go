package pagefile

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gamaydb/gamay/errcode"
)

type damage struct{ error }

// Corruptf reports damage by unwinding to the nearest Guard.
func (f *File) Corruptf(format string, args ...any) {
	panic(damage{f.note(fmt.Sprintf(format, args...))})
}

func (f *File) note(finding string) error {
	err := errcode.Corrupt.Errorf("segment %s is damaged: %s", f.Name, finding)
	f.damage.CompareAndSwap(nil, &err)
	return err
}

// Damage returns the first damage that has been found in the file, if any has.
func (f *File) Damage() error {
	if err := f.damage.Load(); err != nil {
		return *err
	}
	return nil
}

// Altered reports whether even pages that were verified cannot be trusted, as of the last call of Alterations.
func (f *File) Altered() bool { return f.altered.Load() }

// Protect makes this goroutine's failed reads of a mapping recoverable. Pass its result to Guard.
func Protect() (previous bool) { return debug.SetPanicOnFault(true) }

// Guard turns damage, a failed read of a mapping, or any other panic into *err. Use it as
//
//	defer pagefile.Guard(&err, pagefile.Protect())
func Guard(err *error, previous bool) {
	debug.SetPanicOnFault(previous)
	switch cause := recover().(type) {
	case nil:
	case damage:
		*err = cause.error
	case fault:
		*err = mapped.blame(cause)
	default:
		*err = fmt.Errorf("panic while reading a segment: %v\n%s", cause, debug.Stack())
	}
}

type fault interface {
	runtime.Error
	Addr() uintptr
}

// registry is the files that this process has mapped.
type registry struct {
	mu      sync.Mutex
	byWatch map[int32][]*File // one file may be open several times
	// draining says that news of changes may have been taken from the system and not yet noted.
	draining    atomic.Bool
	alterations atomic.Int64
}

var mapped = registry{byWatch: map[int32][]*File{}}

// Alterations counts the times that a file has become Altered. It knows of every write that has returned.
func Alterations() int64 {
	if changesPending() || mapped.draining.Load() {
		mapped.drain()
	}
	return mapped.alterations.Load()
}

func (r *registry) add(f *File, path string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f.watch = watch(path)
	r.byWatch[f.watch] = append(r.byWatch[f.watch], f)
}

func (r *registry) remove(f *File) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byWatch[f.watch] = slices.DeleteFunc(r.byWatch[f.watch], func(other *File) bool { return other == f }); len(r.byWatch[f.watch]) == 0 {
		delete(r.byWatch, f.watch)
		unwatch(f.watch)
	}
}

// The watch of a file that has none, and of a change that may concern any file.
const unwatched, anyWatch = -2, -1

func (r *registry) drain() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.draining.Store(true)
	defer r.draining.Store(false)
	changed := takeChanges()
	for id, files := range r.byWatch {
		if changed[id] || changed[anyWatch] {
			for _, f := range files {
				_ = r.alter(f, "another program has written to it")
			}
		}
	}
}

func (r *registry) blame(cause fault) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, files := range r.byWatch {
		for _, f := range files {
			if cause.Addr()-uintptr(unsafe.Pointer(unsafe.SliceData(f.mapping))) < uintptr(len(f.mapping)) {
				return r.alter(f, "it is cut short or the disk cannot read it")
			}
		}
	}
	return fmt.Errorf("panic while reading a segment: %w\n%s", cause, debug.Stack())
}

func (r *registry) alter(f *File, finding string) error {
	err := f.note(finding)
	f.altered.Store(true)
	r.alterations.Add(1)
	return err
}
