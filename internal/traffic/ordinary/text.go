package ordinary

import (
	"regexp"
	"strings"
	"unicode"
)

// code is a word or a few letters beside a number, such as "sha256", "SKU12345", "300x250", "2nd" or "v1beta1".
var code = regexp.MustCompile(`^(?:(\pL+)\d{1,4}|\pL{1,3}\d{1,6}|\d{1,5}(?:\pL{1,2}|x\d{1,5})|v\d(?:alpha|beta)\d|\d\dT\d\d)$`)

// isText reports whether text is made of words, numbers of at most so many digits, and a few short codes.
func isText(text string, mostDigits int) bool {
	const longestCode, mostStrayBytes = 4, 2 // a word in Latin-1 has a few, and binary data many
	if len(text)-len(strings.ToValidUTF8(text, "")) > mostStrayBytes || assignment.MatchString(text) || strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }) {
		return false
	}
	all, codes := parts(text), 0
	for _, part := range all {
		if isDigits(part) && len(part) <= mostDigits || isWords(part) {
			continue
		}
		if found := code.FindStringSubmatch(part); len(part) > longestCode && (found == nil || len(found[1]) > 3 && !isWords(found[1])) {
			return false
		}
		if codes++; len(part) > 1 && part[1:] != strings.ToLower(part[1:]) && part != strings.ToUpper(part) {
			codes++ // capitals are scattered in it
		}
	}
	return codes <= 2 || codes <= len(all)/4 // more are a key in groups
}

// parts returns the runs of letters and digits.
func parts(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !isLetter(r) && !unicode.IsDigit(r) })
}

var piece = regexp.MustCompile(`\d+|[A-Z]{2,}s$|[A-Z]?[^A-Z\d]+|[A-Z]+`)

// pieces cuts a part at its capitals and digits: "getHTTPUser2" is "get", "HTTP", "User" and "2".
func pieces(part string) []string {
	found := piece.FindAllString(part, -1)
	for i := 1; i < len(found); i++ {
		if last := len(found[i-1]) - 1; last > 0 && isCapital(found[i-1][last]) && 'a' <= found[i][0] && found[i][0] <= 'z' {
			found[i-1], found[i] = found[i-1][:last], found[i-1][last:]+found[i]
		}
	}
	return found
}

// isWords reports whether a part is one word, or several in camel case.
func isWords(part string) bool {
	if strings.ContainsFunc(part, unicode.IsDigit) {
		return false
	} else if part == strings.ToLower(part) {
		return isWord(part)
	}
	// Random letters fall into many short pieces, and into few that are English.
	words, long, odd := pieces(part), 0, 0
	for _, word := range words {
		switch word = strings.ToLower(word); {
		case isCommon(word) && len(word) > 1:
			long++
		case len(words) == 1:
			return isWord(word)
		case len(word) >= 4 && isWord(word) && (len(word) > 5 || rarePairs(word) == 0):
			long++
		case len(word) > 4:
			return false
		default:
			odd++
		}
	}
	return odd <= 1 && long > 0
}

// isWord reports whether small letters could be a word. It knows English spelling, and takes other alphabets on trust.
func isWord(word string) bool {
	const longest = 20
	if isCommon(word) || strings.ContainsFunc(word, func(r rune) bool { return r > unicode.MaxASCII }) {
		return true
	}
	isHex := len(word) >= 8 && strings.Trim(word, "abcdef") == ""
	return len(word) <= longest && !isHex && rarePairs(word) <= 1 && (len(word) <= 3 || strings.ContainsAny(word, "aeiouy"))
}

// followers holds, for each letter from a to z, those that often follow it in English.
var followers = [26]string{
	"bcdfgiklmnprstuvwxyz", "abeilorstuy", "acehikloqrstuy", "adegilmorsuvy", "abcdefgilmnopqrstuvwxy", "aefilortuy", "aeghilmnorsu", "aeimortuy", "abcdefgklmnopqrstvxz",
	"aeou", "aeinsy", "acdefgiklmopstuvy", "abeimopsuy", "acdefgiklmnopstuvy", "abcdefgiklmnoprstuvwxy", "aehiloprstuy", "u", "abcdefgiklmnoprstuvy",
	"acehiklmnopqstuwy", "acehilmoprstuwy", "abcdefgilmnoprst", "aeio", "aehinors", "aceipt", "aeilmnops", "aeio",
}

func rarePairs(word string) (count int) {
	for i := 1; i < len(word); i++ {
		if first := word[i-1] - 'a'; first < 26 && strings.IndexByte(followers[first], word[i]) < 0 {
			count++
		}
	}
	return count
}

func isLetter(r rune) bool { return unicode.IsLetter(r) || unicode.IsMark(r) }

func isCapital(b byte) bool { return 'A' <= b && b <= 'Z' }

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
