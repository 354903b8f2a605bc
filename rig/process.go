package rig

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// startTimeout allows for a first start, which downloads the program.
const startTimeout = 10 * time.Minute

// Process is a program that listens on Address. It can be started again after it has ended.
type Process struct {
	Address string

	log     string
	env     []string
	program string
	args    []string
	command *exec.Cmd
	exited  chan struct{}
}

// Start runs a program until Close, and returns once it accepts connections at address.
func (r *Rig) Start(ctx context.Context, address, program string, args ...string) (*Process, error) {
	p := &Process{Address: address, env: r.env, program: program, args: args,
		log: filepath.Join(r.Folder, fmt.Sprintf("%s-%d.log", filepath.Base(program), len(r.processes)))}
	r.processes = append(r.processes, p)
	return p, p.Start(ctx)
}

// Start starts the program and waits until it accepts connections.
func (p *Process) Start(ctx context.Context) error {
	log, err := os.OpenFile(p.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	command, exited := exec.Command(p.program, p.args...), make(chan struct{})
	command.Stdout, command.Stderr, command.Env, command.SysProcAttr = log, log, p.env, withParent()
	if err := command.Start(); err != nil {
		return err
	}
	p.command, p.exited = command, exited
	go func() {
		_ = command.Wait() // the log tells more
		close(exited)
	}()
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		if conn, err := net.Dial("tcp", p.Address); err == nil {
			return conn.Close()
		}
		select {
		case <-exited:
			return fmt.Errorf("%s ended while starting:\n%s", p.program, p.Log())
		case <-ctx.Done():
			return fmt.Errorf("%s did not start: %w\n%s", p.program, ctx.Err(), p.Log())
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// PID returns the id of the running process.
func (p *Process) PID() int { return p.command.Process.Pid }

// Log returns all that the program has printed.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.log) // empty if it never ran
	return string(text)
}

// Signal sends a signal to a process that has been started. It may have ended since.
func (p *Process) Signal(signal syscall.Signal) { _ = p.command.Process.Signal(signal) }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Kill sends SIGKILL and waits for the process to end.
func (p *Process) Kill() { p.end(syscall.SIGKILL) }

// Stop sends SIGTERM, waits for the process to end, and returns its exit code.
func (p *Process) Stop() int {
	p.end(syscall.SIGTERM)
	return p.command.ProcessState.ExitCode()
}

func (p *Process) end(signal syscall.Signal) {
	if p.command != nil {
		p.Signal(signal)
		<-p.exited
	}
}
