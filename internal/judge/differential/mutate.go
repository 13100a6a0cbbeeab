package differential

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// confusable are pairs that careless code takes for the same.
var confusable = [][2]string{{"s", "ſ"}, {"S", "ſ"}, {"k", "K"}, {"K", "K"}, {"i", "İ"}, {"I", "İ"}, {"I", "ı"}, {" ", "\u00a0"}, {"\xff", "\ufffd"}}

func lookalike(random *rand.Rand, word string) string {
	if word == "" || word == "0" {
		return pick(random, []string{"", "0", "0", "", "00", " "})
	}
	switch random.IntN(8) {
	case 0:
		return strings.ToUpper(word)
	case 1:
		return strings.ToLower(word)
	case 2:
		return pick(random, []string{"0" + word, "+" + word, " " + word, word + " ", word + "\n"})
	}
	for _, i := range random.Perm(len(confusable)) {
		for _, pair := range [][2]string{confusable[i], {confusable[i][1], confusable[i][0]}} {
			if strings.Contains(word, pair[0]) {
				return strings.Replace(word, pair[0], pair[1], 1)
			}
		}
	}
	return strings.ToUpper(word)
}

var wordToken = regexp.MustCompile(`[\pL\pN]+`)

func (d *dictionary) mutate(random *rand.Rand, word string) string {
	other := pick(random, d.edges)
	if len(d.code) > 0 && random.IntN(2) == 0 {
		other = pick(random, d.code)
	}
	at := random.IntN(len(word) + 1)
	if strings.Contains(word, "\n") && random.IntN(4) == 0 {
		return d.mutateLines(random, word)
	}
	switch random.IntN(14) {
	case 0:
		return other + word
	case 1:
		return word + other
	case 2:
		return word[:at] + other + word[at:]
	case 3:
		return word[:at]
	case 4:
		return word[:at] + word[min(len(word), at+1+random.IntN(3)):]
	case 5:
		return word + other + word
	case 8: // a name that the code does not know, in all the places that must agree
		known := slices.DeleteFunc(slices.Clone(d.code), func(name string) bool { return len(name) < 2 || !strings.Contains(word, name) })
		if len(known) > 0 {
			name := pick(random, known)
			return strings.ReplaceAll(word, name, name+"X")
		}
	case 7: // of two faults, which is reported?
		return d.mutate(random, word) + "\n" + d.mutate(random, word)
	case 6:
		return lookalike(random, word)
	}
	// Replacing one token keeps the syntax around it, as of JSON or a header.
	tokens := wordToken.FindAllStringIndex(word, 500)
	if len(tokens) == 0 {
		return word + other
	}
	span := pick(random, tokens)
	for tries := 8 * random.IntN(2); tries > 0 && !slices.Contains(d.code, word[span[0]:span[1]]); tries-- { // for one that the code knows
		span = pick(random, tokens)
	}
	token := word[span[0]:span[1]]
	switch random.IntN(6) {
	case 0, 1:
		other = pick(random, []string{"", "0", lookalike(random, token)})
	case 2: // a near miss, which a scan by hand may let through where a pattern did not
		at := random.IntN(len(token))
		other = token[:at] + pick(random, []string{"X", "a", "7", "/", ":", "_"}) + token[at+1:]
	case 3: // names that must agree still do
		return strings.ReplaceAll(word, token, "X")
	}
	return word[:span[0]] + other + word[span[1]:]
}

// mutateLines keeps each line whole, but for one that comes twice with two faults.
func (d *dictionary) mutateLines(random *rand.Rand, text string) string {
	lines := strings.Split(text, "\n")
	i, j := random.IntN(len(lines)), random.IntN(len(lines))
	switch random.IntN(5) {
	case 0:
		lines[i], lines[j] = lines[j], lines[i]
	case 1:
		lines = slices.Delete(lines, i, i+1)
	case 2:
		lines = slices.Replace(lines, i, i+1, d.mutate(random, lines[i]), d.mutate(random, lines[i]))
	default:
		copies := min(pick(random, []int{1, 9, 17, 33}), longestWord/(len(lines[i])+1))
		lines = slices.Insert(lines, i, slices.Repeat(lines[i:i+1], copies)...)
	}
	return strings.Join(lines, "\n")
}
