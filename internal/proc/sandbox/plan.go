//go:build linux && (amd64 || arm64)

package sandbox

import (
	"errors"
	"slices"
	"strconv"
	"strings"
)

// A Plan tells the launcher what to execute, and what that may touch.
type Plan struct {
	Path      string
	Args, Env []string
	Scratch   string // absolute, and without symbolic links
	Readable  []string
}

// encode writes each list as its length and its items, all ended by NUL.
func (p Plan) encode() ([]byte, error) {
	var data []byte
	for _, list := range [][]string{{p.Path, p.Scratch}, p.Args, p.Env, p.Readable} {
		for _, field := range slices.Concat([]string{strconv.Itoa(len(list))}, list) {
			if strings.Contains(field, "\x00") {
				return nil, errors.New("an argument, variable or path contains NUL")
			}
			data = append(append(data, field...), 0)
		}
	}
	return data, nil
}

func decodePlan(data []byte) (Plan, error) {
	fields := strings.Split(string(data), "\x00")
	var paths []string
	var p Plan
	for _, list := range []*[]string{&paths, &p.Args, &p.Env, &p.Readable} {
		n, err := strconv.Atoi(fields[0])
		if err != nil || n < 0 || n >= len(fields)-1 || list == &paths && n != 2 {
			return Plan{}, errors.New("the plan is incomplete")
		}
		*list, fields = fields[1:1+n], fields[1+n:]
	}
	p.Path, p.Scratch = paths[0], paths[1]
	return p, nil
}
