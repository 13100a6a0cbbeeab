package ordinary

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestTheMoreIsKnownOfANameTheMoreIsKept(t *testing.T) {
	const uuid = "550e8400-e29b-41d4-a716-446655440000"
	for _, c := range []struct {
		inReports, inReplays bool
		pairs                []string
	}{
		{true, true, []string{
			"item=7", "q=oak", "zork=7", "zork=true", "zork=in_progress", "zork=2026-03-14", "zork=300x250", "zork=1.5", "zork=10.0.0.7", "password=",
			"q=walnut table", "sortBy=createdAt", "city=Zürich", "name=山田太郎", "sku=SKU12345", "user_id=" + uuid, "ts=1712345678901", "postal_code=10115", "key=dark", "wood=walnut",
		}},
		{false, true, []string{"zork=pine", "zork=walnut", "zork=living-room", "zork=4821", "zork=250000", "zork=10,200,3000", "cursor=Zq7Rk2Vx9Tb4"}},
		{false, false, []string{
			"password=oak", "pin=7", "code=4821", "key=sesame", "key=walnut", "zork=sunshine", "zork=hunter2", "zork=swordfish", "zork=482913", "zork=correct horse battery", "zork=" + uuid, "session_id=" + uuid,
			"q=Zq7Rk2Vx9Tb4", "id=A1B2-C3D4-E5F6", "id=deadbeefcafe", "note=my password is oak", "note=Bearer sesame", "q=4111111111111111", "zork=#!%&*?",
		}},
	} {
		for _, pair := range c.pairs {
			if name, value, _ := strings.Cut(pair, "="); Report.Value(name, value) != c.inReports || Replay.Value(name, value) != c.inReplays {
				t.Errorf("%s: in reports %t, in replays %t", pair, Report.Value(name, value), Replay.Value(name, value))
			}
		}
	}
	if !Report.Segment("orders", uuid) || Replay.Segment("hooks", uuid) || Replay.Segment("token", "sesame") || !Report.Segment("auth", "github") {
		t.Error("a segment is not judged by the one before it")
	}
}

// The most lenient place is under a name of plain data, where a key can pass only by looking like words.
func TestFewRandomKeysLookLikeWords(t *testing.T) {
	const small, capital, digits, tries = "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789", 5000
	for alphabet, most := range map[string]int{small + capital + digits: tries / 1000, small + capital + digits + "-_": tries / 200, small: tries / 100} {
		random, passed := rand.New(rand.NewPCG(uint64(len(alphabet)), 2)), 0
		for range tries {
			key := make([]byte, 12)
			for i := range key {
				key[i] = alphabet[random.IntN(len(alphabet))]
			}
			if Replay.Value("zork", string(key)) {
				t.Errorf("%s is kept under an unknown name", key)
			} else if Replay.Value("q", string(key)) {
				passed++
			}
		}
		if t.Log(alphabet, passed); passed > most {
			t.Errorf("%d of %d keys of %s pass", passed, tries, alphabet)
		}
	}
}
