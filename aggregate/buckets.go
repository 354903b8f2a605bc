package aggregate

import "math"

// A histogram bucket is a key: octave<<stepBits | step. Keys ascend with the values in them.
// Each power of two is cut into 64 equal steps, so the middle of a bucket is within 0.78% of all
// its values. Zero, the infinities and NaN have buckets of their own.
// Keys are stored in star-trees, so these constants are part of the segment format.
const (
	stepBits = 6
	steps    = 1 << stepBits
	stepMask = steps - 1

	mantissaBits = 52

	subnormalOctaves = mantissaBits
	infiniteOctave   = subnormalOctaves + 0x7ff // counted from zero's
	zeroOctave       = infiniteOctave
	nanOctave        = zeroOctave + infiniteOctave + 1
	octaves          = nanOctave + 1
)

// normalKey is bucketOf for the bits of a positive normal number.
func normalKey(bits uint64) uint32 {
	return uint32(bits>>(mantissaBits-stepBits)) + (zeroOctave+subnormalOctaves)<<stepBits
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
	low, high := 1+float64(step)/steps, 1+float64(step+1)/steps
	if first := math.Ceil(math.Ldexp(low, exponent)); integers && first+1 >= math.Ldexp(high, exponent) {
		return first
	}
	return math.Ldexp(2*low*high/(low+high), exponent)
}
