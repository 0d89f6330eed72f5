package gateway

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/maka-mcp/maka-mcp/internal/child"
	"github.com/maka-mcp/maka-mcp/internal/failure"
	"github.com/maka-mcp/maka-mcp/pkg/manager"
)

// settle lets an editor finish saving.
const settle = 100 * time.Millisecond

// Environment returns the variables for the servers of the config at path. They
// name it to any gateway among those, and it is an error if they already do to us.
func Environment(path string) ([]string, error) {
	if slices.Contains(strings.Fields(os.Getenv(child.ServingVariable)), markOf(path)) {
		return nil, failure.New(manager.CodeConfigInvalid, "remove that entry, or give it another --config", "%s lists `maka-mcp serve` on itself", path)
	}
	return Marked(os.Environ(), path), nil
}

// Marked returns variables that name the config at path among those being served.
func Marked(variables []string, path string) []string {
	marks := []string{markOf(path)}
	variables = slices.DeleteFunc(slices.Clone(variables), func(pair string) bool {
		above, found := strings.CutPrefix(pair, child.ServingVariable+"=")
		if found {
			marks = append(marks, strings.Fields(above)...)
		}
		return found
	})
	slices.Sort(marks)
	return append(variables, child.ServingVariable+"="+strings.Join(slices.Compact(marks), " "))
}

func markOf(path string) string {
	sum := sha256.Sum256([]byte(resolve(path)))
	return hex.EncodeToString(sum[:8])
}

func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// WatchFile calls changed after each change to a file, until ctx ends. It watches
// folders, since a file is mostly replaced and not written, and may be a link.
func WatchFile(ctx context.Context, path string, changed func()) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	look := func() (os.FileInfo, error) {
		err := errors.Join(watcher.Add(filepath.Dir(path)), watcher.Add(filepath.Dir(resolve(path))))
		info, _ := os.Stat(path) // A missing file is a state like any other.
		return info, err
	}
	last, err := look()
	if err != nil {
		return errors.Join(err, watcher.Close())
	}
	go func() {
		defer func() { _ = watcher.Close() }()
		due, named := time.After(0), true // It may have changed since our caller read it.
		for {
			select {
			case <-ctx.Done():
				return
			case event := <-watcher.Events:
				named = named || event.Name == path
			case <-watcher.Errors: // Events were lost.
			case <-due:
				now, err := look()
				if named || differ(last, now) {
					changed()
				}
				if last, due, named = now, nil, false; err != nil { // Its folder is gone, and may come back.
					due = time.After(5 * settle)
				}
				continue
			}
			if due == nil {
				due = time.After(settle)
			}
		}
	}()
	return nil
}

func differ(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a != b
	}
	return !os.SameFile(a, b) || a.Size() != b.Size() || !a.ModTime().Equal(b.ModTime())
}
