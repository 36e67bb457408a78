// Package messagetest has a logger that tests can question.
package messagetest

import (
	"fmt"
	"sync"

	"trailgate/internal/message"
)

// A Log remembers what it is told. The zero Log is ready to use.
type Log struct {
	mu    sync.Mutex
	texts map[message.Code][]string
}

// Infof implements message.Logger.
func (l *Log) Infof(code message.Code, format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.texts == nil {
		l.texts = map[message.Code][]string{}
	}
	l.texts[code] = append(l.texts[code], fmt.Sprintf(format, args...))
}

// Warnf implements message.Logger.
func (l *Log) Warnf(code message.Code, format string, args ...any) { l.Infof(code, format, args...) }

// Texts returns the messages logged with code, oldest first.
func (l *Log) Texts(code message.Code) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return append([]string(nil), l.texts[code]...)
}
