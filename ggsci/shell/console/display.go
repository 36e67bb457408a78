package console

import (
	"errors"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// The alternate screen, with no cursor and no wrapping of long lines, and the way back.
const (
	enterDisplay = "\x1b[?1049h\x1b[?25l\x1b[?7l"
	leaveDisplay = "\x1b[?7h\x1b[?25h\x1b[?1049l"
)

// A Display is the whole window of a Terminal, which gets its content back at Close. Meanwhile Ctrl-C is a key.
type Display struct {
	terminal *Terminal
	drawn    string
}

// Display takes over the window.
func (t *Terminal) Display() (*Display, error) {
	if err := t.makeRaw(); err != nil {
		return nil, err
	}
	if _, err := t.screen.WriteString(enterDisplay); err != nil {
		return nil, errors.Join(err, t.restore())
	}
	return &Display{terminal: t}, nil
}

// Size returns the columns and rows that the window has now.
func (d *Display) Size() (width, height int) {
	if _, height, _ = term.GetSize(int(d.terminal.screen.Fd())); height <= 0 {
		height = 24
	}
	return d.terminal.width(), height
}

// Draw replaces the content with lines, which fit the window. It writes over the old ones, so nothing flickers.
func (d *Display) Draw(lines []string) error {
	frame := "\x1b[H\x1b[2K" + strings.Join(lines, "\r\n\x1b[2K") + "\x1b[J"
	if frame == d.drawn {
		return nil
	}
	d.drawn = frame
	_, err := d.terminal.screen.WriteString(frame)
	return err
}

// Keys returns what is typed within a time, which may be nothing.
func (d *Display) Keys(within time.Duration) (string, error) {
	// A read that was left waiting would take the first key of the next command. Select, unlike poll, works on the
	// terminals of macOS.
	fd := int(d.terminal.keyboard.Fd())
	var readable unix.FdSet
	readable.Set(fd)
	timeout := unix.NsecToTimeval(max(within, 0).Nanoseconds())
	if ready, err := unix.Select(fd+1, &readable, nil, nil, &timeout); errors.Is(err, unix.EINTR) || err == nil && ready == 0 {
		return "", nil
	} else if err != nil {
		return "", err
	}
	keys := make([]byte, 64)
	n, err := d.terminal.keyboard.Read(keys)
	return string(keys[:n]), err
}

// Close gives the window back.
func (d *Display) Close() error {
	_, err := d.terminal.screen.WriteString(leaveDisplay)
	return errors.Join(err, d.terminal.restore())
}
