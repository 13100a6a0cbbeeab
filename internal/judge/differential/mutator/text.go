package mutator

import (
	"cmp"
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

func (d *Dictionary) mutate(random *rand.Rand, word string) string {
	other := pick(random, d.edges)
	if len(d.code) > 0 && random.IntN(2) == 0 {
		other = pick(random, d.code)
	}
	at := random.IntN(len(word) + 1)
	if strings.Contains(word, "\n") && random.IntN(4) == 0 {
		return d.mutateLines(random, word)
	}
	switch random.IntN(18) {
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
	case 9:
		return word[at:]
	case 10: // a neighbour in the order of bytes, which may be just past a range
		if at < len(word) {
			return word[:at] + string([]byte{word[at] + pick(random, []byte{1, 255, 32, 224, 128})}) + word[at+1:]
		}
	case 11: // a part twice, which nests what opens and repeats what is unique
		from := random.IntN(at + 1)
		return word[:at] + word[from:]
	case 12:
		if len(d.examples) > 0 {
			example := pick(random, d.examples)
			return word[:at] + example[random.IntN(len(example)+1)*random.IntN(2):] + word[at:][:random.IntN(2)*(len(word)-at)]
		}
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
	if token[0] <= '9' && random.IntN(2) == 0 {
		other = pick(random, awkwardNumerals)
	}
	switch random.IntN(7) {
	case 4: // a name that is taken
		span := pick(random, tokens)
		other = word[span[0]:span[1]]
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
func (d *Dictionary) mutateLines(random *rand.Rand, text string) string {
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

// stretch repeats a part of a word, or cuts its end, until it has a length.
func stretch(random *rand.Rand, word string, length int) string {
	if word = cmp.Or(word, "a"); len(word) >= length {
		return word[:length]
	}
	from := random.IntN(len(word))
	to := from + 1
	if random.IntN(2) == 0 {
		from *= random.IntN(2)
		to = pick(random, []int{len(word), from + 1 + random.IntN(len(word)-from)})
	}
	missing := length - len(word)
	return word[:from] + strings.Repeat(word[from:to], missing/(to-from)+1)[:missing] + word[from:]
}

// repeatPart makes a part of a word come so many times.
func repeatPart(random *rand.Rand, word string, times int) string {
	parts := wordPart.FindAllStringIndex(word, 200)
	if len(parts) == 0 {
		return strings.Repeat("a", times)
	}
	first := random.IntN(len(parts))
	from, to := parts[first][0], parts[min(first+random.IntN(4), len(parts)-1)][1]
	return word[:from] + strings.Repeat(word[from:to], min(times, longestText/(to-from))) + word[to:]
}

var wordPart = regexp.MustCompile(`(?s)[\pL\pN]+|.`)
