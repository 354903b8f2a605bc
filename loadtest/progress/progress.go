// Package progress draws progress bars on standard error, if that is a terminal.
package progress

import (
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

var onTerminal = term.IsTerminal(int(os.Stderr.Fd()))

func bar(total int64, label string, options ...progressbar.Option) *progressbar.ProgressBar {
	return progressbar.NewOptions64(max(total, 1), append(options,
		progressbar.OptionSetDescription(label), progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetVisibility(onTerminal),
		progressbar.OptionThrottle(200*time.Millisecond), progressbar.OptionClearOnFinish())...)
}

// Bytes returns a bar that counts what is written to it.
func Bytes(total int64, label string) *progressbar.ProgressBar {
	return bar(total, label, progressbar.OptionShowBytes(true))
}

// Steps returns a bar for a phase of some length. Without a terminal it prints the label instead.
func Steps(total int64, label string) *progressbar.ProgressBar {
	if !onTerminal {
		fmt.Fprintln(os.Stderr, label)
	}
	return bar(total, label)
}
