// Package cli is what the programs share: flags with GAMAY_* variables, signals and exit codes.
package cli

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/gamaydb/gamay/node"
)

// Main parses the arguments into grammar and calls the chosen command's Run, with a context that
// ends at the first SIGINT or SIGTERM. A second signal ends the process at once.
func Main(name, description string, grammar any) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	command := kong.Parse(grammar, kong.Name(name), kong.Description(description),
		kong.DefaultEnvars("GAMAY"), kong.BindTo(ctx, (*context.Context)(nil)))
	command.FatalIfErrorf(command.Run())
}

// RunUntilSignalled keeps a started node running until ctx ends.
func RunUntilSignalled(ctx context.Context, n *node.Node) {
	slog.Info("ready", "address", n.Address)
	<-ctx.Done()
	slog.Info("stopping")
	n.Stop()
}
