// Package simd has AVX2 versions of the innermost loops.
//
// Invariants:
//   - Each function does a prefix of its work, in groups of 8, and says how much. The caller's
//     portable loop does the rest, or all of it on other processors, and is the oracle in tests.
//   - Nothing outside the given slices is read or written.
package simd

import (
	"math"
	"math/bits"
	"unsafe"
)

//go:generate go run -C generate . -out ../kernels_amd64.s -stubs ../kernels_amd64.go -pkg simd

// Enabled says that the processor has AVX2 and FMA. Only a test may change it.
var Enabled = supported

// Group is the number of values that are handled at a time.
const Group = 8

// widest is the most bits that, at any offset, lie within four bytes.
const widest = 25

// layouts tell, for each width, where a group's values lie in two loads of 16 bytes.
var layouts = func() (all [widest + 1]struct {
	shuffle      [4 * Group]byte
	shifts, mask [Group]uint32
}) {
	for width := range all {
		for i := range Group {
			bit := i*width - i/4*(width/2*8)
			all[width].shifts[i], all[width].mask[i] = uint32(bit%8), 1<<width-1
			for b := range 4 {
				all[width].shuffle[4*i+b] = byte(min(bit/8+b, 15))
			}
		}
	}
	return all
}()

// setBits lists the positions of the bits of each byte.
var setBits = func() (table [256][Group]byte) {
	for mask := range table {
		for i, rest := 0, uint(mask); rest != 0; i, rest = i+1, rest&(rest-1) {
			table[mask][i] = byte(bits.TrailingZeros(rest))
		}
	}
	return table
}()

func address[T any](s []T) *byte { return (*byte)(unsafe.Pointer(unsafe.SliceData(s))) }

// unpackable returns how many groups can be unpacked into room for n values.
func unpackable(n int, packed []byte, width int) int {
	last := len(packed) - width/2 - 16 // at which a group's loads stay inside
	if !Enabled || width == 0 || width > widest || last < 0 {
		return 0
	} else if groups := n / Group; (groups-1)*width <= last {
		return groups
	}
	return last/width + 1
}

// UnpackCodes sets dst[i] to base plus value i of packed, whose values have width bits each.
func UnpackCodes(dst []uint32, packed []byte, width int, base uint32) (done int) {
	groups := unpackable(len(dst), packed, width)
	if groups > 0 {
		unpackCodes(address(dst), &packed[0], &layouts[width].shuffle[0], width, groups, twice(base))
	}
	return groups * Group
}

// UnpackInts is UnpackCodes that also adds slope times i.
func UnpackInts(dst []int64, packed []byte, width int, base, slope int64) (done int) {
	groups := unpackable(len(dst), packed, width)
	if groups > 0 {
		unpackInts(address(dst), &packed[0], &layouts[width].shuffle[0], width, groups, &[4]int64{base, base + slope, base + 2*slope, base + 3*slope}, 4*slope)
	}
	return groups * Group
}

// UnpackScaled is UnpackCodes that divides by scale, a power of ten up to 10^15.
func UnpackScaled(dst []float64, packed []byte, width int, base, scale float64) (done int) {
	groups := unpackable(len(dst), packed, width)
	if groups > 0 {
		unpackScaled(address(dst), &packed[0], &layouts[width].shuffle[0], width, groups, base, scale, 1/scale)
	}
	return groups * Group
}

// Select writes the positions of the values whose key is at most width above least, or of the
// others if outside is set. A float's key is its vector.FloatKey.
func Select[T int64 | float64](positions []uint32, values []T, least int64, width uint64, outside bool) (done, kept int) {
	groups, flip, kernel := len(values)/Group, 0xff, selectInts
	if !Enabled || groups == 0 {
		return 0, 0
	} else if outside {
		flip = 0
	}
	if T(1)/2 != 0 {
		kernel = selectFloats
	}
	// Moving both by half the range turns the signed comparison into an unsigned one.
	return groups * Group, kernel(&positions[:len(values)][0], address(values), &setBits, groups, least^math.MinInt64, int64(width)^math.MinInt64, flip)
}

// SelectCodes overwrites codes with the positions of those that are at most width above least.
func SelectCodes(codes []uint32, least, width uint32) (done, kept int) {
	groups := len(codes) / Group
	if !Enabled || groups == 0 {
		return 0, 0
	}
	return groups * Group, selectCodes(&codes[0], &setBits, groups, twice(least), twice(width))
}

func twice(x uint32) uint64 { return uint64(x)<<32 | uint64(x) }

// TopBits sets dst[i] to tags[i]<<tagShift plus base plus the bits of floats[i] from shift on, which
// is at least 32. It stops at a group with a float that is not positive and normal.
func TopBits(dst []uint32, floats []float64, tags []uint32, shift int, base uint32, tagShift int) (done int) {
	groups := min(len(dst), len(floats), len(tags)) / Group
	if !Enabled || groups == 0 {
		return 0
	}
	const leastNormal, normals = 1 << 20, 0x7fe<<20 - 1 // in the upper half of a float
	return Group * topBits(&dst[0], &floats[0], &tags[0], groups, twice(uint32(shift-32)), twice(base), twice(uint32(tagShift)), twice(leastNormal), twice(normals))
}

// PrefetchAfter asks for as many bytes as data has, from its end on, to be brought into the cache.
// That is only a hint, so it does not matter what lies there.
func PrefetchAfter(data []byte) {
	if lines := len(data) / 64; Enabled && lines > 0 {
		prefetch(&data[len(data)-1], lines)
	}
}
