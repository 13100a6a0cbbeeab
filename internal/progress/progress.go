// Package progress tells the user what hotline is doing: on a terminal as one
// live line, elsewhere as plain lines.
package progress

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
	"unicode"
)

// A Meter shows the current step. A nil Meter shows nothing.
type Meter struct {
	out   io.Writer
	width int // of the terminal; 0 if out is not one
	start time.Time

	mu          sync.Mutex
	text        string
	done, total int
	end         time.Time // as expected; zero if it is not known
	redraw      *time.Timer
	panelLines  int
	updated     time.Duration // when Update last wrote a plain line
}

// New returns a meter that writes to out, a terminal of that width if width
// is positive.
func New(out io.Writer, width int) *Meter {
	return &Meter{out: out, width: width, start: time.Now()}
}

// Expect says about how long the work will go on from now, or with 0 that this is not known.
func (m *Meter) Expect(left time.Duration) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.end = (time.Time{}); left > 0 {
		m.end = time.Now().Add(left)
	}
}

// outlook is silent once the estimate has proved too low.
func (m *Meter) outlook() string {
	left := time.Until(m.end).Round(time.Second)
	if left <= 0 {
		return ""
	}
	return fmt.Sprintf(" (about %v left)", left)
}

// Step starts a step of unknown length.
func (m *Meter) Step(text string) { m.StepOf(0, 0, text) }

// StepOf starts the step that follows done others, of total.
func (m *Meter) StepOf(done, total int, text string) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.text, m.done, m.total = strings.Map(printable, text), done, total
	switch {
	case m.width > 0:
		m.draw()
	case total > 1:
		fmt.Fprintf(m.out, "[%d/%d] %s\n", done+1, total, m.text+m.outlook())
	default:
		fmt.Fprintln(m.out, m.text+m.outlook())
	}
}

// Say prints a line that stays.
func (m *Meter) Say(text string) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.width > 0 {
		fmt.Fprint(m.out, m.erase())
	}
	fmt.Fprintln(m.out, strings.Map(printable, text))
}

// Update changes what the live line says. Off a terminal it is a plain line, if the last was a while ago.
func (m *Meter) Update(done, total int, text string) {
	const plainInterval = 5 * time.Second
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.text, m.done, m.total = strings.Map(printable, text), min(done, total), total
	if elapsed := time.Since(m.start); m.width > 0 {
		m.draw()
	} else if elapsed-m.updated >= plainInterval {
		m.updated = elapsed.Truncate(plainInterval)
		fmt.Fprintf(m.out, "%.0fs %s\n", elapsed.Seconds(), m.text+m.outlook())
	}
}

// Panel shows several live lines on a terminal, in place of the step. Elsewhere, it is Update with plain.
func (m *Meter) Panel(lines []string, plain string) {
	if m == nil || m.width == 0 {
		m.Update(0, 0, plain)
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.redraw != nil {
		m.redraw.Stop()
		m.redraw = nil
	}
	text := m.erase()
	for _, line := range lines {
		runes := []rune(strings.Map(printable, line))
		text += string(runes[:min(len(runes), m.width-1)]) + "\n"
	}
	m.panelLines = len(lines)
	fmt.Fprint(m.out, text)
}

// erase returns what removes the live line, or the panel.
func (m *Meter) erase() string {
	text := eraseLine + strings.Repeat("\x1b[A"+eraseLine, m.panelLines)
	m.panelLines = 0
	return text
}

// Close removes the live line.
func (m *Meter) Close() {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.redraw != nil {
		m.redraw.Stop()
		m.redraw = nil
		fmt.Fprint(m.out, m.erase())
	} else if m.panelLines > 0 {
		fmt.Fprint(m.out, m.erase())
	}
}

const (
	eraseLine = "\r\x1b[K"
	barWidth  = 12
)

// draw repeats only once a second, so as not to disturb a measurement.
func (m *Meter) draw() {
	line := fmt.Sprintf("%3.0fs ", time.Since(m.start).Seconds())
	if m.total > 1 {
		filled := barWidth * m.done / m.total
		line += "[" + strings.Repeat("=", filled) + strings.Repeat(" ", barWidth-filled) + "] "
	}
	runes := []rune(line + m.text + m.outlook())
	fmt.Fprint(m.out, m.erase()+string(runes[:min(len(runes), m.width-1)]))
	if m.redraw != nil {
		m.redraw.Reset(time.Second)
		return
	}
	m.redraw = time.AfterFunc(time.Second, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.redraw != nil {
			m.draw()
		}
	})
}

func printable(r rune) rune {
	if unicode.IsControl(r) {
		return ' '
	}
	return r
}
