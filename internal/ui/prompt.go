package ui

import (
	"bufio"
	"context"
	"strings"
	"sync"
)

// typed hands over the lines of standard input. One goroutine reads them, and
// only when asked, so that a question that was given up swallows no later answer.
type typed struct {
	mu      sync.Mutex
	reader  *bufio.Reader
	pending chan typedLine
}

type typedLine struct {
	text string
	err  error
}

// Interactive reports whether a person can be asked.
func (s *Streams) Interactive() bool { return s.Err.terminal && isTerminal(s.In) }

// Say shows a line that belongs to a question, even under Quiet.
func (s *Streams) Say(text string) {
	s.Idle()
	s.Err.Printf("%s", s.Err.Wrap("", text))
}

// Ask shows a prompt, and returns the next line of input without its end.
func (s *Streams) Ask(ctx context.Context, prompt string) (string, error) {
	t := &s.typed
	t.mu.Lock()
	defer t.mu.Unlock()
	s.Idle()
	s.Err.Printf("%s", s.Err.Paint(Bold, Line(prompt)))
	if t.reader == nil {
		t.reader = bufio.NewReader(s.In)
	}
	if t.pending == nil {
		t.pending = make(chan typedLine, 1)
		go func(to chan<- typedLine) {
			text, err := t.reader.ReadString('\n')
			if text != "" {
				err = nil
			}
			to <- typedLine{strings.TrimRight(text, "\r\n"), err}
		}(t.pending)
	}
	var line typedLine
	select {
	case line = <-t.pending:
		t.pending = nil
	case <-ctx.Done():
		line.err = ctx.Err()
	}
	if line.err != nil && prompt != "" {
		s.Err.Printf("\n")
	}
	return line.text, line.err
}
