//go:build linux && (amd64 || arm64)

package launcher

import "errors"

// A Plan tells the launcher what to execute, and what that may touch.
type Plan struct {
	Path      string
	Args, Env []string
	Scratch   string // absolute, and without symbolic links
	Readable  []string
	Filter    []byte // the seccomp program
}

// Encode writes lists of strings. Each string has a 1 before it and a 0 after it, and each list ends
// with another 0. The filter follows.
func (p Plan) Encode() ([]byte, error) {
	var data []byte
	for _, list := range [][]string{{p.Path, p.Scratch}, p.Args, p.Env, p.Readable} {
		for _, item := range list {
			if _, _, hasNUL := cutAtNUL([]byte(item)); hasNUL {
				return nil, errors.New("an argument, variable or path contains NUL")
			}
			data = append(append(append(data, 1), item...), 0)
		}
		data = append(data, 0)
	}
	return append(data, p.Filter...), nil
}

func decodePlan(data []byte) (Plan, error) {
	var paths []string
	var p Plan
	for _, list := range []*[]string{&paths, &p.Args, &p.Env, &p.Readable} {
		var item []byte
		for item, data, _ = cutAtNUL(data); len(item) > 0; item, data, _ = cutAtNUL(data) {
			*list = append(*list, string(item[1:]))
		}
	}
	if len(paths) != 2 || len(data) == 0 {
		return Plan{}, errors.New("the plan is incomplete")
	}
	p.Path, p.Scratch, p.Filter = paths[0], paths[1], data
	return p, nil
}

func cutAtNUL(data []byte) (before, after []byte, found bool) {
	for i, b := range data {
		if b == 0 {
			return data[:i], data[i+1:], true
		}
	}
	return data, nil, false
}
