//go:build !amd64 || purego

package simd

const supported = false

func unpackCodes(_, _, _ *byte, _, _ int, _ uint64)                                  {}
func unpackInts(_, _, _ *byte, _, _ int, _ *[4]int64, _ int64)                       {}
func unpackScaled(_, _, _ *byte, _, _ int, _, _, _ float64)                          {}
func selectInts(_ *uint32, _ *byte, _ *[256][8]byte, _ int, _, _ int64, _ int) int   { return 0 }
func selectFloats(_ *uint32, _ *byte, _ *[256][8]byte, _ int, _, _ int64, _ int) int { return 0 }
func selectCodes(_ *uint32, _ *[256][8]byte, _ int, _, _ uint64) int                 { return 0 }
func topBits(_ *uint32, _ *float64, _ *uint32, _ int, _, _, _, _, _ uint64) int      { return 0 }
func prefetch(_ *byte, _ int)                                                        {}
