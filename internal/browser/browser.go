// Package browser opens a web address that a person has asked to open.
package browser

import (
	"errors"
	"io"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/pkg/browser"
)

// Open opens an http or https address with the program in BROWSER, or else with
// the system's own. It does not wait for the browser to close.
func Open(address string) error {
	// Any other scheme could start some other program.
	if u, err := url.Parse(address); err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("it is not a web address")
	}
	choice := os.Getenv("BROWSER")
	if strings.TrimSpace(choice) == "" {
		if runtime.GOOS == "linux" && os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY")+os.Getenv("WSL_DISTRO_NAME") == "" {
			return errors.New("there is no display")
		}
		browser.Stdout, browser.Stderr = io.Discard, io.Discard
		go func() { _ = browser.OpenURL(address) }() // The address is on the screen in any case.
		return nil
	}
	words := strings.Fields(choice)
	if _, err := exec.LookPath(choice); err == nil {
		words = []string{choice}
	}
	if i := slices.Index(words, "%s"); i > 0 {
		words[i] = address
	} else {
		words = append(words, address)
	}
	cmd := exec.Command(words[0], words[1:]...)
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }()
	return nil
}
