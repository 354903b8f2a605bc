//go:build !linux

package pagefile

func watch(string) int32          { return unwatched }
func unwatch(int32)               {}
func changesPending() bool        { return false }
func takeChanges() map[int32]bool { return nil }
