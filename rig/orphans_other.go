//go:build !linux

package rig

import "syscall"

func withParent() *syscall.SysProcAttr { return nil }
