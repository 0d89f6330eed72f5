//go:build unix

package control

import (
	"os"
	"strconv"
	"syscall"
)

func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// closeInherited keeps the daemon from holding a script's pipes open, and the script waiting.
func closeInherited() {
	open, _ := os.ReadDir("/dev/fd") // Without it, we cannot know.
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
}
