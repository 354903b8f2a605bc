package realtime

import (
	"math/bits"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// buffers lends the Kafka client memory for batches, which comes back once each of their records is recycled.
type buffers struct {
	bytes   slicePool[byte]
	records slicePool[kgo.Record]
}

var sharedBuffers buffers

var (
	_ kgo.PoolDecompressBytes = (*buffers)(nil)
	_ kgo.PoolRecords         = (*buffers)(nil)
)

func (b *buffers) GetDecompressBytes(compressed []byte, _ kgo.CompressionCodecType) []byte {
	const usualRatio = 6
	return b.bytes.get(usualRatio * len(compressed))
}

func (b *buffers) PutDecompressBytes(s []byte)   { b.bytes.put(s) }
func (b *buffers) GetRecords(n int) []kgo.Record { return b.records.get(n) }
func (b *buffers) PutRecords(s []kgo.Record)     { b.records.put(s) }

// slicePool keeps slices by size, because the client clears all of one, however little it used.
type slicePool[T any] [64]sync.Pool

func (p *slicePool[T]) get(n int) []T {
	class := bits.Len(uint(n))
	if s, ok := p[class].Get().(*[]T); ok {
		return (*s)[:0]
	}
	return make([]T, 0, 1<<class)
}

func (p *slicePool[T]) put(s []T) { p[bits.Len(uint(cap(s)/2))].Put(&s) }
