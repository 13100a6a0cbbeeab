package filenames

import (
	"path/filepath"
	"testing"
)

func TestMayName(t *testing.T) {
	for _, c := range []struct {
		literal, file string
		want          bool
	}{
		{"prices.txt", "app/prices.txt", true},
		{"../conf/prices.txt", "conf/prices.txt", true},
		{"web/*.tmpl", "app/web/a.tmpl", true},
		{"lang-%s.json", "app/lang-en.json", true},
		{".sql", "db/001.sql", true},
		{"./static/", "app/static/css/a.css", true},
		{"README.md", "README.md", true},
		{"%s", "app/old.txt", false},
		{"*", "app/old.txt", false},
		{"app", "app/old.txt", false},
		{"docs", "docs/guide.md", true},
		{"docs", "docs/README.md", false},
		{"pages/*.md", "app/pages/hi.md", true},
		{"pages/*.md", "docs/guide.md", false},
		{".yml", ".github/workflows/ci.yml", false},
		{".md", "README.md", false},
		{"see prices.txt", "app/prices.txt", false},
	} {
		if got := mayName(c.literal, filepath.FromSlash("/m/app"), filepath.FromSlash("/m/"+c.file)); got != c.want {
			t.Errorf("mayName(%q, %s) = %t", c.literal, c.file, got)
		}
	}
}
