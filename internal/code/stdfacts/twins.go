package stdfacts

import "strings"

// A Twin is the function that does for one of string and []byte what another
// does for the other.
type Twin struct {
	Library, Name string // for a method, no library
	TextArguments int    // the first so many
	ReturnsText   bool
}

// TwinOf returns the twin of a function, or the zero Twin.
func TwinOf(name string) Twin { return twins[name] }

var twins = func() map[string]Twin {
	all := make(map[string]Twin)
	for _, group := range []struct {
		names         string
		textArguments int
		returnsText   bool
	}{
		{"Compare Contains Count EqualFold HasPrefix HasSuffix Index LastIndex", 2, false},
		{"ContainsAny ContainsRune IndexAny IndexByte IndexRune LastIndexAny LastIndexByte", 1, false},
		{"ToLower ToUpper Trim TrimLeft TrimRight TrimSpace", 1, true},
		{"TrimPrefix TrimSuffix", 2, true},
		{"Replace ReplaceAll", 3, true},
	} {
		for name := range strings.FieldsSeq(group.names) {
			all["strings."+name] = Twin{"bytes", name, group.textArguments, group.returnsText}
			all["bytes."+name] = Twin{"strings", name, group.textArguments, group.returnsText}
		}
	}
	pair := func(prefix, library, forBytes, forString string, textArguments int, returnsText bool) {
		all[prefix+forBytes], all[prefix+forString] = Twin{library, forString, textArguments, returnsText}, Twin{library, forBytes, textArguments, returnsText}
	}
	const utf8, regexp = "unicode/utf8", "(*regexp.Regexp)."
	pair(utf8+".", utf8, "Valid", "ValidString", 1, false)
	for _, name := range []string{"RuneCount", "DecodeRune", "DecodeLastRune"} {
		pair(utf8+".", utf8, name, name+"InString", 1, false)
	}
	pair(regexp, "", "Match", "MatchString", 1, false)
	pair(regexp, "", "FindIndex", "FindStringIndex", 1, false)
	pair(regexp, "", "FindAllIndex", "FindAllStringIndex", 1, false)
	pair(regexp, "", "FindSubmatchIndex", "FindStringSubmatchIndex", 1, false)
	pair(regexp, "", "Find", "FindString", 1, true)
	pair(regexp, "", "ReplaceAll", "ReplaceAllString", 2, true)
	pair(regexp, "", "ReplaceAllLiteral", "ReplaceAllLiteralString", 2, true)
	return all
}()
