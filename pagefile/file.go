package pagefile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// File is an open page file. It is safe for concurrent use until Close.
type File struct {
	Name    string
	Version uint32
	Root    Section

	mapping   []byte
	body      []byte
	checksums []byte
	verified  []atomic.Uint64 // a bit per page

	watch   int32 // of the system, on changes to the file
	damage  atomic.Pointer[error]
	altered atomic.Bool
}

// Open maps the file at path and checks its trailer.
func Open(path string) (*File, error) {
	handle, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	info, err := handle.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() == 0 {
		return FromBytes(filepath.Base(path), nil) // an empty file cannot be mapped
	}
	mapping, err := unix.Mmap(int(handle.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("map %s: %w", path, err)
	}
	f := &File{Name: filepath.Base(path), mapping: mapping}
	mapped.add(f, path)
	if err := f.readTrailer(mapping); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// FromBytes opens a file that is held in memory.
func FromBytes(name string, data []byte) (*File, error) {
	f := &File{Name: name}
	return f, f.readTrailer(data)
}

func (f *File) readTrailer(data []byte) (err error) {
	defer Guard(&err, Protect())
	if len(data) < trailerLen || string(data[len(data)-len(magic):]) != magic {
		f.Corruptf("it is cut short or is not a segment")
	}
	le := binary.LittleEndian
	end := len(data) - trailerLen
	trailer := data[end:]
	length := le.Uint64(trailer[16:])
	pages := (length + pageSize - 1) >> pageShift
	if length > uint64(end) || length+4*pages != uint64(end) {
		f.Corruptf("it is %d bytes long, which does not fit a body of %d", len(data), length)
	}
	if got, want := crc32.Checksum(data[length:end+28], castagnoli), le.Uint32(trailer[28:]); got != want {
		f.Corruptf("the trailer has checksum %08x, want %08x", got, want)
	}
	f.Root = Section{int(le.Uint64(trailer)), int(le.Uint64(trailer[8:]))}
	f.Version = le.Uint32(trailer[24:])
	f.body, f.checksums = data[:length:length], data[length:end]
	f.verified = make([]atomic.Uint64, (pages+63)/64)
	return nil
}

// Len returns the length of the body.
func (f *File) Len() int { return len(f.body) }

// Close unmaps the file.
func (f *File) Close() error {
	if f.mapping == nil {
		return nil
	}
	mapped.remove(f)
	return unix.Munmap(f.mapping)
}

// Bytes returns length verified bytes from offset on.
func (f *File) Bytes(offset, length int) []byte {
	if offset < 0 || length < 0 || length > len(f.body)-offset {
		f.Corruptf("%d bytes at byte %d lie outside the file", length, offset)
	}
	for page := offset >> pageShift; page<<pageShift < offset+length; page++ {
		if f.verified[page>>6].Load()&(1<<(page&63)) == 0 {
			f.verify(page)
		}
	}
	return f.body[offset : offset+length : offset+length]
}

// Section returns the verified bytes of s.
func (f *File) Section(s Section) []byte { return f.Bytes(s.Offset, s.Length) }

func (f *File) verify(page int) {
	start := page << pageShift
	got := crc32.Checksum(f.body[start:min(start+pageSize, len(f.body))], castagnoli)
	if want := binary.LittleEndian.Uint32(f.checksums[4*page:]); got != want {
		f.Corruptf("the page at byte %d has checksum %08x, want %08x", start, got, want)
	}
	f.verified[page>>6].Or(1 << (page & 63))
}

// Distrust has each page verified again when it is next used, since the disk may have been read again by then.
func (f *File) Distrust() {
	for i := range f.verified {
		f.verified[i].Store(0)
	}
}

// Array views count elements of s, from first on, in place. T holds only fixed-size integers and
// no implicit padding; every supported processor is little-endian, as the format is.
func Array[T any](f *File, s Section, first, count int) []T {
	var element T
	size := int(unsafe.Sizeof(element))
	if first < 0 || count < 0 || first+count > s.Length/size || s.Offset%alignment != 0 {
		f.Corruptf("elements %d to %d lie outside the section at byte %d", first, first+count, s.Offset)
	}
	if count == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&f.Bytes(s.Offset+first*size, count*size)[0])), count)
}

// WholeArray views all of s, as Array does.
func WholeArray[T any](f *File, s Section) []T {
	var element T
	return Array[T](f, s, 0, s.Length/int(unsafe.Sizeof(element)))
}

// AddArray writes elements as a section that Array can view.
func AddArray[T any](w *Writer, elements []T) Section {
	var element T
	return w.Add(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(elements))), len(elements)*int(unsafe.Sizeof(element))))
}
