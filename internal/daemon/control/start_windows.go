package control

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// detached gives the daemon a hidden console, which its servers share in place of opening windows.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
}

// closeInherited has nothing to do here: a child gets only the handles that it is given.
func closeInherited() {}
