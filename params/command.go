package params

import (
	"strings"

	"github.com/alecthomas/participle/v2/lexer"
)

// A Command is one line typed at the shell or read from an obey file.
type Command struct {
	// Words are its leading bare words in upper case, by which the shell finds it in its table. They are known even
	// if the rest of the line does not parse.
	Words []string
	// Force is the ! that means "do not ask".
	Force bool
	// Masked is the line with passwords hidden. Trust it only once Read has succeeded, since a password that follows a
	// misspelt keyword cannot be told from any other word.
	Masked string
	// Rest is all that follows the first word, untouched.
	Rest string

	tree  *statement
	fault *Fault
}

// ParseCommand parses one line. It returns nil for a line that is blank or only a comment.
func ParseCommand(line string) *Command {
	s := newScanner("", strings.ReplaceAll(line, "\n", " "))
	s.command = true
	first, ok := s.statement()
	if !ok {
		return nil
	}
	if _, more := s.statement(); more && first.fault == nil {
		first.fault = &Fault{Text: `there is more after the ";"; write one command on a line`}
	}
	first.tokens = splitForce(first.tokens)
	c := &Command{Masked: strings.TrimSpace(s.masked())}
	verb := first.tokens[0]
	c.Rest = strings.TrimSpace(s.text[verb.Pos.Offset+len(verb.Value):])
	for _, token := range first.tokens {
		if token.Type == wordToken {
			c.Words = append(c.Words, strings.ToUpper(token.Value))
		} else if token.Value != "," {
			break
		}
	}
	if c.tree, c.fault = first.parse(); c.tree != nil {
		c.Force = c.tree.Force
	}
	return c
}

// splitForce makes a token of the ! that ends a command, joined to the last word or not.
func splitForce(tokens []lexer.Token) []lexer.Token {
	last := tokens[len(tokens)-1]
	word, forced := strings.CutSuffix(last.Value, "!")
	if !forced || last.Type != wordToken || len(tokens) == 1 || strings.Contains(word, ":") {
		return tokens
	}
	tokens = tokens[:len(tokens)-1]
	if word != "" {
		tokens = append(tokens, lexer.Token{Type: wordToken, Value: word, Pos: last.Pos})
	}
	return append(tokens, lexer.Token{Type: symbolToken, Value: "!", Pos: last.Pos})
}

// Read hands read all that follows the first nameWords of Words, and checks that it leaves nothing. Name is what
// faults call the command. The error is Faults.
func (c *Command) Read(name string, nameWords int, read func(*Args)) ([]Notice, error) {
	if c.fault != nil {
		return nil, Faults{*c.fault}
	}
	var found findings
	args := &Args{found: &found, rest: c.tree.Arguments[nameWords:], name: name, subject: name, forced: c.Force}
	read(args)
	args.End()
	return found.result()
}
