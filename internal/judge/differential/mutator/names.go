package mutator

// This file makes the parts of a history fit each other: a name in a text, and the field, key or file that it stands for.

import (
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/rt/value"
)

// link replaces a word in a text with a name that another value has.
func (m *Mutator) link(h value.History) {
	var names []string
	var texts []api.Spot
	for _, s := range m.spots(h) {
		if s.Kind == value.Text && s.Counter == 0 && len(s.Text) <= longestWord {
			texts, names = append(texts, s), append(names, wordToken.FindAllString(s.Text, 2)...)
		} else if s.Value.Type != nil {
			names = append(names, fieldNames(m.api.Concrete(s), 3)...)
		}
	}
	if len(texts) == 0 || len(names) == 0 {
		return
	}
	s := pick(m.random, texts)
	if words := wordToken.FindAllString(s.Text, 50); len(words) > 0 {
		s.Text = strings.ReplaceAll(s.Text, pick(m.random, words), pick(m.random, names))
	} else {
		s.Text += pick(m.random, names)
	}
}

func fieldNames(t *api.Type, depth int) (names []string) {
	if t.Elem != nil && depth > 0 {
		return fieldNames(t.Elem, depth-1)
	}
	for i := 0; i < len(t.Fields) && depth > 0; i++ {
		names = append(append(names, t.Fields[i].Name), fieldNames(t.Fields[i].Type, depth-1)...)
	}
	return names
}

// addFile first writes a file whose name is a word of the history.
func (m *Mutator) addFile(h value.History) value.History {
	words := wordToken.FindAllString(strings.Join(m.texts, " "), 50)
	if len(words) == 0 || m.api.ByKey[api.WriteFile] == nil {
		return m.callAgain(h)
	}
	return slices.Insert(h, 0, value.Step{ID: m.newID(), Func: api.WriteFile, Args: []value.Value{text(pick(m.random, words)), text(m.text(""))}})
}

// rename gives a word an awkward character in all the places that must agree.
func (m *Mutator) rename(h value.History) {
	if words := m.repeatedWords(h); len(words) > 0 {
		m.renameWord(h, pick(m.random, words), pick(m.random, spices))
	} else {
		m.spice(h)
	}
}

// withRenaming returns the histories that rename one word with each of spices.
func (m *Mutator) withRenaming(h value.History) (all []value.History) {
	words := m.repeatedWords(h)
	for i := 0; i < len(spices) && len(words) > 0; i++ {
		changed := h.Clone()
		m.renameWord(changed, words[len(words)-1], spices[i])
		all = append(all, changed)
	}
	return all
}

// repeatedWords returns, in lower case, those that several texts have.
func (m *Mutator) repeatedWords(h value.History) (repeated []string) {
	in := make(map[string]int)
	for i, s := range m.plainTexts(h) {
		for _, word := range wordToken.FindAllString(strings.ToLower(s.Text), 20) {
			if first, isKnown := in[word]; !isKnown {
				in[word] = i
			} else if first != i && !slices.Contains(repeated, word) {
				repeated = append(repeated, word)
			}
		}
	}
	return repeated
}

// renameWord puts a spice after a word, or a letter in its place. A word in capitals stays so.
func (m *Mutator) renameWord(h value.History, word, spice string) {
	for _, s := range m.plainTexts(h) {
		s.Text = wordToken.ReplaceAllStringFunc(s.Text, func(token string) string {
			switch {
			case strings.ToLower(token) != word:
				return token
			case spice == "é" && token != word:
				return "É"
			case spice == "é":
				return spice
			}
			return token + spice
		})
	}
}

func (m *Mutator) plainTexts(h value.History) []api.Spot {
	return slices.DeleteFunc(m.spots(h), func(s api.Spot) bool {
		return s.Kind != value.Text || s.Counter != 0 || len(s.Text) > longestWord || s.Field == "Method" || slices.Contains(methods, s.Text)
	})
}
