package configstore

import (
	"fmt"
	"slices"
	"strings"
)

// Severity says whether a [Finding] stops a file from loading.
type Severity string

// The severities.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
)

// A Finding is one fault in a config. It never holds a secret.
type Finding struct {
	Severity Severity `json:"severity"`
	// Code names the kind of fault. The manual lists the codes.
	Code    string `json:"code"`
	Message string `json:"message"`
	Hint    string `json:"hint"`
	// Line and Column count from 1, in characters. They are 0 for an entry that is in no file.
	Line   int `json:"line"`
	Column int `json:"column"`
	// Pointer is the RFC 6901 pointer of the value at fault.
	Pointer string `json:"pointer"`
	// Server is the id of the entry at fault, if it is in one.
	Server string `json:"server,omitempty"`
}

// Describe gives the finding on one line, with its place in the file at path.
func (f Finding) Describe(path string) string {
	var b strings.Builder
	if path != "" && f.Line > 0 {
		fmt.Fprintf(&b, "%s:%d:%d: ", path, f.Line, f.Column)
	} else if path != "" {
		b.WriteString(path + ": ")
	}
	if f.Server != "" {
		fmt.Fprintf(&b, "server %q: ", f.Server)
	}
	return b.String() + f.Message
}

// An InvalidError says why a config, or an entry meant for one, was refused.
// Failures to read or write a file are [*io/fs.PathError] instead.
type InvalidError struct {
	// Path is the file, or "" when the fault is not in a file.
	Path string
	// Findings holds every finding in the file's order. At least one is an error.
	Findings []Finding
}

// First returns the first finding that is an error.
func (e *InvalidError) First() Finding {
	if i := slices.IndexFunc(e.Findings, isError); i >= 0 {
		return e.Findings[i]
	}
	return Finding{}
}

// Unsupported reports whether the file may be sound, but is not ours to use.
func (e *InvalidError) Unsupported() bool {
	code := e.First().Code
	return code == "unsupported_version" || code == "foreign_file"
}

func (e *InvalidError) Error() string {
	text, errors := e.First().Describe(e.Path), 0
	for _, f := range e.Findings {
		if isError(f) {
			errors++
		}
	}
	if errors > 1 {
		text += fmt.Sprintf(" (and %d more)", errors-1)
	}
	return text
}

func isError(f Finding) bool { return f.Severity == SeverityError }
