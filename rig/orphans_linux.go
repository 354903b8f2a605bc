package rig

import "syscall"

// withParent ends a process even if the program that started it is killed.
func withParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
