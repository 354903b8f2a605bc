// Command generate writes the assembly of package simd. It is a module of its own to keep avo out of the product's.
package main

import (
	b "github.com/mmcloughlin/avo/build"
	o "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	b.ConstraintExpr("!purego")
	unpackCodes()
	unpackInts()
	unpackScaled()
	selectKeys("selectInts", false)
	selectKeys("selectFloats", true)
	selectCodes()
	topBits()
	prefetch()
	b.Generate()
}

func argument(name string) reg.Register { return b.Load(b.Param(name), b.GP64()) }

func at(base reg.Register, offset int) o.Mem { return o.Mem{Base: base, Disp: offset} }

func load(from o.Mem) reg.VecVirtual {
	v := b.YMM()
	b.VMOVDQU(from, v)
	return v
}

// broadcast fills a vector with an argument of 64 bits.
func broadcast(name string) reg.VecVirtual {
	component, err := b.Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	v := b.YMM()
	b.VPBROADCASTQ(component.Addr, v)
	return v
}

// eachGroup repeats body for the argument groups, which is at least 1.
func eachGroup(body func()) {
	groups := argument("groups")
	b.Label("group")
	body()
	b.DECQ(groups)
	b.JNZ(o.LabelRef("group"))
	b.VZEROUPPER()
}

// prefetchDistance reaches about the next block, which the processor by itself would not fetch ahead.
const prefetchDistance = 2048

// unpack starts a function, and returns a loop that hands each group of 8 values to store.
func unpack(name, more string) (loop func(stride int, store func(values reg.VecVirtual, dst reg.Register))) {
	b.TEXT(name, b.NOSPLIT, "func(dst, src, layout *byte, width, groups int, "+more+")")
	b.Pragma("noescape")
	return func(stride int, store func(reg.VecVirtual, reg.Register)) {
		dst, src, layout, width, half := argument("dst"), argument("src"), argument("layout"), argument("width"), argument("width")
		b.SHRQ(o.Imm(1), half)
		shuffle, shifts, mask := load(at(layout, 0)), load(at(layout, 32)), load(at(layout, 64))
		eachGroup(func() {
			v := b.YMM()
			b.PREFETCHT0(at(src, prefetchDistance))
			b.VMOVDQU(at(src, 0), v.AsX())
			b.VINSERTI128(o.Imm(1), o.Mem{Base: src, Index: half, Scale: 1}, v, v)
			b.VPSHUFB(shuffle, v, v)
			b.VPSRLVD(shifts, v, v)
			b.VPAND(mask, v, v)
			store(v, dst)
			b.ADDQ(width, src)
			b.ADDQ(o.Imm(uint64(stride)), dst)
		})
		b.RET()
	}
}

// halves calls use with the lower and then the upper four lanes, and their offset once widened.
func halves(v reg.VecVirtual, use func(half reg.Register, offset int)) {
	upper := b.XMM()
	b.VEXTRACTI128(o.Imm(1), v, upper)
	use(v.AsX(), 0)
	use(upper, 32)
}

func unpackCodes() {
	loop := unpack("unpackCodes", "bases uint64")
	bases := broadcast("bases")
	loop(32, func(v reg.VecVirtual, dst reg.Register) {
		b.VPADDD(bases, v, v)
		b.VMOVDQU(v, at(dst, 0))
	})
}

func unpackInts() {
	loop := unpack("unpackInts", "ramp *[4]int64, rise int64")
	ramp, rise := load(at(argument("ramp"), 0)), broadcast("rise")
	loop(64, func(v reg.VecVirtual, dst reg.Register) {
		halves(v, func(half reg.Register, offset int) {
			wide := b.YMM()
			b.VPMOVZXDQ(half, wide)
			b.VPADDQ(ramp, wide, wide)
			b.VPADDQ(rise, ramp, ramp)
			b.VMOVDQU(wide, at(dst, offset))
		})
	})
}

func unpackScaled() {
	loop := unpack("unpackScaled", "base, scale, inverse float64")
	base, scale, inverse := broadcast("base"), broadcast("scale"), broadcast("inverse")
	loop(64, func(v reg.VecVirtual, dst reg.Register) {
		halves(v, func(half reg.Register, offset int) {
			wide := b.YMM()
			b.VCVTDQ2PD(half, wide)
			b.VADDPD(base, wide, wide)
			// The remainder of a first quotient is exact, and corrects it to what a division gives: an
			// integer over such a scale is never nearly half way between two floats.
			quotient := b.YMM()
			b.VMULPD(inverse, wide, quotient)
			b.VFNMADD231PD(scale, quotient, wide)
			b.VFMADD231PD(inverse, wide, quotient)
			b.VMOVDQU(quotient, at(dst, offset))
		})
	})
}

// keepPositions repeats, for each group of 8, what passing returns a bit mask of, and appends the
// positions of those bits to the argument positions. It returns their number.
func keepPositions(passing func() reg.GPVirtual) {
	positions, table, kept := argument("positions"), argument("table"), b.GP64()
	first, eights := b.YMM(), b.YMM()
	b.XORQ(kept, kept)
	b.VPXOR(first, first, first)
	b.VPCMPEQD(first, first, eights)
	b.VPSLLD(o.Imm(3), eights, eights) // -8
	eachGroup(func() {
		mask, v := passing(), b.YMM()
		b.VPMOVZXBD(o.Mem{Base: table, Index: mask, Scale: 8}, v)
		b.VPADDD(first, v, v)
		b.VMOVDQU(v, o.Mem{Base: positions, Index: kept, Scale: 4})
		b.POPCNTQ(mask, mask)
		b.ADDQ(mask, kept)
		b.VPSUBD(eights, first, first)
	})
	b.Store(kept, b.ReturnIndex(0))
	b.RET()
}

func selectKeys(name string, floats bool) {
	b.TEXT(name, b.NOSPLIT, "func(positions *uint32, values *byte, table *[256][8]byte, groups int, least, width int64, flip int) int")
	b.Pragma("noescape")
	values, flip, least, width, zero := argument("values"), argument("flip"), broadcast("least"), broadcast("width"), b.YMM()
	b.VPXOR(zero, zero, zero)
	outside := func(offset int) reg.GPVirtual {
		v, mask := load(at(values, offset)), b.GP64()
		if floats { // as vector.FloatKey does
			nan, negative, greatest := b.YMM(), b.YMM(), b.YMM()
			b.VADDPD(zero, v, v)
			b.VCMPPD(o.Imm(3), v, v, nan)
			b.VPCMPGTQ(v, zero, negative)
			b.VPSRLQ(o.Imm(1), negative, negative)
			b.VPXOR(negative, v, v)
			b.VPSRLQ(o.Imm(1), nan, greatest)
			b.VPANDN(v, nan, v)
			b.VPOR(greatest, v, v)
		}
		b.VPSUBQ(least, v, v)
		b.VPCMPGTQ(width, v, v)
		b.VMOVMSKPD(v, mask.As32())
		return mask
	}
	keepPositions(func() reg.GPVirtual {
		mask, upper := outside(0), outside(32)
		b.SHLQ(o.Imm(4), upper)
		b.ORQ(upper, mask)
		b.XORQ(flip, mask)
		b.ADDQ(o.Imm(64), values)
		return mask
	})
}

func selectCodes() {
	b.TEXT("selectCodes", b.NOSPLIT, "func(positions *uint32, table *[256][8]byte, groups int, leasts, widths uint64) int")
	b.Pragma("noescape")
	codes, leasts, widths := argument("positions"), broadcast("leasts"), broadcast("widths")
	keepPositions(func() reg.GPVirtual {
		mask := b.GP64()
		b.VMOVMSKPS(within(load(at(codes, 0)), leasts, widths), mask.As32())
		b.ADDQ(o.Imm(32), codes)
		return mask
	})
}

func topBits() {
	b.TEXT("topBits", b.NOSPLIT, "func(dst *uint32, floats *float64, tags *uint32, groups int, shifts, bases, tagShifts, leasts, widths uint64) int")
	b.Pragma("noescape")
	dst, floats, tags, done := argument("dst"), argument("floats"), argument("tags"), b.GP64()
	shifts, bases, tagShifts, leasts, widths := broadcast("shifts"), broadcast("bases"), broadcast("tagShifts"), broadcast("leasts"), broadcast("widths")
	b.XORQ(done, done)
	eachGroup(func() {
		uppers, tagged, mask := load(at(floats, 0)), load(at(tags, 0)), b.GP64()
		b.VSHUFPS(o.U8(0b11_01_11_01), at(floats, 32), uppers, uppers)
		b.VPERMQ(o.U8(0b11_01_10_00), uppers, uppers)
		b.VMOVMSKPS(within(uppers, leasts, widths), mask.As32())
		b.CMPL(mask.As32(), o.U32(0xff))
		b.JNE(o.LabelRef("end"))
		b.VPSRLVD(shifts, uppers, uppers)
		b.VPSLLVD(tagShifts, tagged, tagged)
		b.VPADDD(bases, uppers, uppers)
		b.VPADDD(tagged, uppers, uppers)
		b.VMOVDQU(uppers, at(dst, 0))
		b.ADDQ(o.Imm(32), dst)
		b.ADDQ(o.Imm(64), floats)
		b.ADDQ(o.Imm(32), tags)
		b.INCQ(done)
	})
	b.Label("end")
	b.VZEROUPPER()
	b.Store(done, b.ReturnIndex(0))
	b.RET()
}

// within returns all ones in the 32-bit lanes of v that are at most widths above leasts.
func within(v, leasts, widths reg.VecVirtual) reg.VecVirtual {
	above, lesser := b.YMM(), b.YMM()
	b.VPSUBD(leasts, v, above)
	b.VPMINUD(widths, above, lesser)
	b.VPCMPEQD(lesser, above, above)
	return above
}

func prefetch() {
	b.TEXT("prefetch", b.NOSPLIT, "func(first *byte, groups int)")
	b.Pragma("noescape")
	line := argument("first")
	eachGroup(func() {
		b.PREFETCHT0(at(line, 0))
		b.ADDQ(o.Imm(64), line)
	})
	b.RET()
}
