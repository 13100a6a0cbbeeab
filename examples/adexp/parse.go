package adexp

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	subfield    = regexp.MustCompile(`(?:^| )-([A-Z]+) ([^ ]+)`)
	flightLevel = regexp.MustCompile(`^F(\d{3})$`)
)

// ParseAll reads a batch of messages.
func ParseAll(texts []string) []Result {
	results := make([]Result, len(texts))
	for i, text := range texts {
		results[i].Message, results[i].Err = Parse(text)
	}
	return results
}

// A line is a field with its continuations.
type line struct {
	text string
	list string // that it is in, if any
}

// A record is a line that has been read.
type record struct {
	index          int
	keyword, value string
	subfields      map[string]string
}

// Parse reads one message.
func Parse(text string) (Message, error) {
	lines, err := splitLines(text)
	if err != nil {
		return Message{}, err
	}
	// The lines do not depend on each other, so they are read side by side.
	read := make(chan record)
	for i, l := range lines {
		go func() { read <- readLine(i, l.text) }()
	}
	records := make([]record, len(lines))
	for range lines {
		r := <-read
		records[r.index] = r
	}
	var m Message
	for i, r := range records {
		if err := m.add(lines[i].list, r); err != nil {
			return Message{}, err
		}
	}
	return m, nil
}

func splitLines(text string) ([]line, error) {
	var lines []line
	list, mayContinue := "", false
	for _, raw := range strings.Split(text, "\n") {
		switch raw = strings.TrimSpace(raw); {
		case raw == "" || strings.HasPrefix(raw, "//"):
		case strings.HasPrefix(raw, "-BEGIN "):
			if list != "" {
				return nil, fmt.Errorf("%q is inside the list %s", raw, list)
			}
			list, mayContinue = strings.TrimSpace(raw[len("-BEGIN "):]), false
		case strings.HasPrefix(raw, "-END "):
			if strings.TrimSpace(raw[len("-END "):]) != list {
				return nil, fmt.Errorf("%q ends no list", raw)
			}
			list, mayContinue = "", false
		case strings.HasPrefix(raw, "-"):
			lines, mayContinue = append(lines, line{raw, list}), true
		case mayContinue:
			lines[len(lines)-1].text += " " + raw
		default:
			return nil, fmt.Errorf("%q continues no field", raw)
		}
	}
	if list != "" {
		return nil, fmt.Errorf("the list %s does not end", list)
	}
	return lines, nil
}

func readLine(index int, text string) record {
	parts := strings.SplitN(text[1:], " ", 2)
	r := record{index: index, keyword: parts[0], subfields: map[string]string{}}
	if len(parts) == 2 {
		r.value = strings.TrimSpace(parts[1])
	}
	for _, match := range subfield.FindAllStringSubmatch(r.value, -1) {
		r.subfields[match[1]] = match[2]
	}
	return r
}

func (m *Message) add(list string, r record) error {
	if list != "" {
		if list != "RTEPTS" || r.keyword != "PT" {
			return nil
		}
		point, err := pointOf(r.subfields)
		m.Route = append(m.Route, point)
		return err
	}
	switch r.keyword {
	case "TITLE":
		m.Title = r.value
	case "ARCID":
		m.Aircraft = r.value
	case "ARCTYP":
		m.AircraftType = r.value
	case "ADEP":
		m.Departure = r.value
	case "ADES":
		m.Destination = r.value
	case "CEQPT":
		m.Equipment = r.value
	case "MSGTXT":
		m.Text = r.value
	case "COMMENT":
		m.Comment = r.value
	case "SPEED":
		m.Speeds = append(m.Speeds, r.value)
	case "EETFIR":
		m.Regions = append(m.Regions, r.value)
	case "GEO":
		m.Places = append(m.Places, Place{r.subfields["GEOID"], r.subfields["LATTD"], r.subfields["LONGTD"]})
	case "ESTDATA":
		point, err := pointOf(r.subfields)
		m.Estimates = append(m.Estimates, point)
		return err
	}
	return nil
}

func pointOf(subfields map[string]string) (Point, error) {
	point := Point{ID: subfields["PTID"], Time: subfields["ETO"]}
	if subfields["FL"] == "" {
		return point, nil
	}
	match := flightLevel.FindStringSubmatch(subfields["FL"])
	if match == nil {
		return point, fmt.Errorf("%q is no flight level", subfields["FL"])
	}
	point.Level, _ = strconv.Atoi(match[1])
	return point, nil
}
