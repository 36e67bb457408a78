package pgtext

// A scanner remembers a mismatch, so that its user checks once, at the end.
type scanner struct {
	rest   []byte
	failed bool
}

func (s *scanner) done() bool { return !s.failed && len(s.rest) == 0 }

// take skips word if it comes next.
func (s *scanner) take(word string) bool {
	found := len(s.rest) >= len(word) && string(s.rest[:len(word)]) == word
	if found {
		s.rest = s.rest[len(word):]
	}
	return found
}

func (s *scanner) expect(word string) { s.require(s.take(word)) }

func (s *scanner) require(condition bool) { s.failed = s.failed || !condition }

// maxDigits fits the hours of the longest interval, and keeps products within 64 bits.
const maxDigits = 10

func (s *scanner) number() (n int64) {
	i := 0
	for ; i < len(s.rest) && isDigit(s.rest[i]); i++ {
		n = n*10 + int64(s.rest[i]-'0')
	}
	s.require(i > 0 && i <= maxDigits)
	s.rest = s.rest[i:]
	return n
}

// sign reads an optional sign as 1 or -1.
func (s *scanner) sign() int64 {
	if s.take("-") {
		return -1
	}
	s.take("+")
	return 1
}
