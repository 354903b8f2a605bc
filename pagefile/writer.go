// Package pagefile writes and maps immutable files whose every page has a checksum.
//
//	| body, in pages of 32 KiB | CRC-32C of each page | trailer |
//
//	trailer: | root offset u64 | root length u64 | body length u64 | version u32 | CRC u32 | "GAMAYSEG" |
//
// Numbers are little-endian. The trailer's CRC covers the page checksums and the trailer before it.
// The root is the section through which the owner finds all others.
//
// Invariants:
//   - No byte is handed out before its page has been verified, which happens on first use.
//   - Damage surfaces as a panic that Guard turns into an error, as a failed read of a mapping
//     does anyway. All reading therefore happens under Guard.
//   - If another program changes a mapped file, Alterations rises. That needs Linux.
//   - Bytes alias the mapping and die with Close.
package pagefile

import (
	"encoding/binary"
	"hash/crc32"
	"io"
)

const (
	pageShift  = 15
	pageSize   = 1 << pageShift
	trailerLen = 40
	magic      = "GAMAYSEG"
	alignment  = 8
	// Aligned writes of this size let Linux cache and map the file in huge pages, which random reads gain much from.
	hugePage = 2 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Section is a range of bytes in the body.
type Section struct {
	Offset int `json:"offset"`
	Length int `json:"length"`
}

// Writer writes a file front to back. A write error is reported by Finish.
type Writer struct {
	out       io.Writer
	buffer    []byte
	err       error
	length    int
	pageSum   uint32
	checksums []byte
}

// NewWriter starts a file on out.
func NewWriter(out io.Writer) *Writer { return &Writer{out: out} }

// Len returns the length of the body so far.
func (w *Writer) Len() int { return w.length }

// Add writes data as a section that starts on an 8-byte boundary.
func (w *Writer) Add(data []byte) Section {
	var padding [alignment]byte
	w.write(padding[:-w.length&(alignment-1)])
	section := Section{w.length, len(data)}
	w.write(data)
	return section
}

func (w *Writer) write(data []byte) {
	for len(data) > 0 {
		n := min(len(data), pageSize-w.length%pageSize)
		if w.buffer = append(w.buffer, data[:n]...); len(w.buffer) == hugePage {
			w.flush()
		}
		w.pageSum = crc32.Update(w.pageSum, castagnoli, data[:n])
		data, w.length = data[n:], w.length+n
		if w.length%pageSize == 0 {
			w.endPage()
		}
	}
}

func (w *Writer) endPage() {
	w.checksums = binary.LittleEndian.AppendUint32(w.checksums, w.pageSum)
	w.pageSum = 0
}

// Finish writes the root and the trailer, and flushes. The version is the owner's.
func (w *Writer) Finish(version uint32, root []byte) error {
	section := w.Add(root)
	if w.length%pageSize != 0 {
		w.endPage()
	}
	tail := w.checksums
	for _, n := range []int{section.Offset, section.Length, w.length} {
		tail = binary.LittleEndian.AppendUint64(tail, uint64(n))
	}
	tail = binary.LittleEndian.AppendUint32(tail, version)
	tail = binary.LittleEndian.AppendUint32(tail, crc32.Checksum(tail, castagnoli))
	w.buffer = append(append(w.buffer, tail...), magic...)
	w.flush()
	return w.err
}

func (w *Writer) flush() {
	if w.err == nil {
		_, w.err = w.out.Write(w.buffer)
	}
	w.buffer = w.buffer[:0]
}
