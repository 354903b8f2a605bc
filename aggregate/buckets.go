package aggregate

import "math"

// A histogram bucket is a key: octave<<stepBits | step. Keys ascend with the values in them.
// Each power of two is cut into 40 steps of about 1.75%, so the middle of a bucket is within
// 0.93% of all its values. Zero, the infinities and NaN have buckets of their own.
// Keys are stored in star-trees, so these constants are part of the segment format.
const (
	steps    = 40
	stepBits = 6
	stepMask = 1<<stepBits - 1

	mantissaBits = 52
	lookupBits   = 10 // of the mantissa decide the step

	subnormalOctaves = mantissaBits
	infiniteOctave   = subnormalOctaves + 0x7ff // counted from zero's
	zeroOctave       = infiniteOctave
	nanOctave        = zeroOctave + infiniteOctave + 1
	octaves          = nanOctave + 1
)

// stepStarts[s] is the least value of the mantissa's top bits in step s: 1024 × (2^(s/40) − 1), rounded.
var stepStarts = [steps + 1]uint16{
	0, 18, 36, 55, 73, 93, 112, 132, 152, 173, 194, 215, 237, 259, 281, 304, 327, 351, 375, 399, 424,
	449, 475, 501, 528, 555, 583, 611, 639, 669, 698, 728, 759, 790, 822, 854, 887, 920, 954, 989, 1024,
}

var stepOf = func() (table [1 << lookupBits]uint8) {
	for step := range steps {
		for m := stepStarts[step]; m < stepStarts[step+1]; m++ {
			table[m] = uint8(step)
		}
	}
	return table
}()

// normalKey is bucketOf for the bits of a positive normal number.
func normalKey(bits uint64) uint32 {
	octave := uint32(bits>>mantissaBits) + zeroOctave + subnormalOctaves
	return octave<<stepBits | uint32(stepOf[bits>>(mantissaBits-lookupBits)%(1<<lookupBits)])
}

func isPositiveNormal(bits uint64) bool { return bits>>mantissaBits-1 < 0x7fe }

func bucketOf(f float64) uint32 {
	switch bits := math.Float64bits(f); {
	case isPositiveNormal(bits) || math.IsInf(f, 1):
		return normalKey(bits)
	case f == 0:
		return zeroOctave << stepBits
	case f != f:
		return nanOctave << stepBits
	case f < 0:
		return mirror(bucketOf(-f))
	}
	return normalKey(math.Float64bits(f*(1<<subnormalOctaves))) - subnormalOctaves<<stepBits
}

// mirror turns the bucket of x into that of -x.
func mirror(key uint32) uint32 {
	return (2*zeroOctave-key>>stepBits)<<stepBits | (steps - 1 - key&stepMask)
}

// bucketValue returns the number that stands for a bucket. For integers it is exact wherever
// the bucket holds only one.
func bucketValue(key uint32, integers bool) float64 {
	octave, step := int(key>>stepBits)-zeroOctave, key&stepMask
	switch {
	case octave < 0:
		return -bucketValue(mirror(key), integers)
	case octave == 0:
		return 0
	case octave == infiniteOctave:
		return math.Inf(1)
	case octave > infiniteOctave:
		return math.NaN()
	}
	exponent := octave - subnormalOctaves - 1023
	low, high := 1+float64(stepStarts[step])/(1<<lookupBits), 1+float64(stepStarts[step+1])/(1<<lookupBits)
	if first := math.Ceil(math.Ldexp(low, exponent)); integers && first+1 >= math.Ldexp(high, exponent) {
		return first
	}
	return math.Ldexp(2*low*high/(low+high), exponent)
}
