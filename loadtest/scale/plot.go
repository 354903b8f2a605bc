package main

import (
	"fmt"
	"math"
)

// plot draws latency against load as SVG, with latency on a scale of powers of ten.
func plot(curve []point) []byte {
	const width, height, left, right, top, bottom = 640, 340, 60, 590, 30, 290
	least, most := math.Inf(1), 0.0
	for _, p := range curve {
		least, most = min(least, p.p50), max(most, p.p99)
	}
	low, high := math.Floor(math.Log10(least)), math.Floor(math.Log10(most))+1
	x := func(rate float64) float64 { return left + (right-left)*rate/curve[len(curve)-1].rate }
	y := func(millis float64) float64 { return bottom - (bottom-top)*(math.Log10(millis)-low)/(high-low) }

	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="12">`+"\n", width, height)
	add := func(format string, args ...any) { svg = fmt.Appendf(svg, format+"\n", args...) }
	label := func(x, y float64, anchor, text string) {
		add(`<text x="%.0f" y="%.0f" text-anchor="%s">%s</text>`, x, y, anchor, text)
	}
	add(`<rect width="100%%" height="100%%" fill="white"/>`)
	for power := low; power <= high; power++ {
		millis := math.Pow(10, power)
		add(`<path d="M%d %.0fH%d" stroke="#ddd"/>`, left, y(millis), right)
		label(left-8, y(millis)+4, "end", fmt.Sprintf("%.6g ms", millis))
	}
	for _, p := range curve {
		label(x(p.rate), bottom+18, "middle", fmt.Sprintf("%.0f", p.rate))
	}
	label((left+right)/2, bottom+40, "middle", "Queries a second")
	line := func(name, colour string, millis func(point) float64) {
		var points []byte
		for _, p := range curve {
			points = fmt.Appendf(points, "%.0f,%.0f ", x(p.rate), y(millis(p)))
		}
		add(`<polyline points="%s" fill="none" stroke="%s" stroke-width="2"/>`, points, colour)
		label(right+8, y(millis(curve[len(curve)-1]))+4, "start", name)
	}
	line("p50", "#1f6fb2", func(p point) float64 { return p.p50 })
	line("p99", "#a3234b", func(p point) float64 { return p.p99 })
	return append(svg, "</svg>\n"...)
}
