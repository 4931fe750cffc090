package logstream

import (
	"io"
	"sync"
)

// Output takes whole lines from many streams. After a write fails it writes no more.
type Output struct {
	mu   sync.Mutex
	w    io.Writer
	line []byte
	err  error
}

// NewOutput returns an Output that writes to w, from one goroutine at a time.
func NewOutput(w io.Writer) *Output { return &Output{w: w} }

// Err returns the error of the write that failed, if one did.
func (o *Output) Err() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.err
}

func (o *Output) print(prefix string, text []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err == nil {
		o.line = append(append(append(o.line[:0], prefix...), text...), '\n')
		_, o.err = o.w.Write(o.line)
	}
}
