package params

import (
	"errors"
	"io"
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// A statement is one parameter or one command. The grammar reserves no keyword and treats commas as blanks, so that
// a word which this release does not honour still parses, and can be refused by name.
type statement struct {
	Pos       lexer.Position
	Arguments []*argument `parser:"@@*"`
	Force     bool        `parser:"@'!':Symbol?"`
}

type argument struct {
	Pos     lexer.Position
	Word    string `parser:"  @Word"`
	Literal string `parser:"| @Literal"`
	Secret  string `parser:"| @Secret"`
	List    *list  `parser:"| @@"`
}

const (
	wordToken    lexer.TokenType = lexer.EOF - 1 - iota // bare, with any "quoted" parts
	literalToken                                        // '…'
	secretToken                                         // a password, which no message may quote
	symbolToken                                         // , ( ) = !
)

// vocabulary tells participle the kinds of token that the scanner makes.
type vocabulary struct{}

func (vocabulary) Symbols() map[string]lexer.TokenType {
	return map[string]lexer.TokenType{
		"EOF": lexer.EOF, "Word": wordToken, "Literal": literalToken, "Secret": secretToken, "Symbol": symbolToken,
	}
}

func (vocabulary) Lex(string, io.Reader) (lexer.Lexer, error) {
	return nil, errors.New("statements are parsed from the scanner's tokens, not from text")
}

// tokenQueue feeds participle one statement, so that a fault in it does not hide those of the next.
// It drops the commas that are blanks, which are those outside parentheses.
type tokenQueue struct {
	tokens []lexer.Token
	depth  int
}

func (q *tokenQueue) Next() (lexer.Token, error) {
	for len(q.tokens) > 0 {
		token := q.tokens[0]
		q.tokens = q.tokens[1:]
		switch {
		case token.Type != symbolToken:
		case token.Value == "(":
			q.depth++
		case token.Value == ")":
			q.depth--
		case token.Value == "," && q.depth == 0:
			continue
		}
		return token, nil
	}
	return lexer.EOFToken(lexer.Position{}), nil
}

var grammar = sync.OnceValue(func() *participle.Parser[statement] {
	return participle.MustBuild[statement](participle.Lexer(vocabulary{}))
})

func (s scanned) parse() (*statement, *Fault) {
	if s.fault != nil {
		return nil, s.fault
	}
	tokens, err := lexer.Upgrade(&tokenQueue{tokens: s.tokens})
	var tree *statement
	if err == nil {
		tree, err = grammar().ParseFromLexer(tokens)
	}
	if err != nil {
		// The parser's own message is left out, since it may quote a password.
		return nil, &Fault{Place: placeOf(s.tokens[0].Pos), Text: "this statement is not well formed; check its parentheses and quotes"}
	}
	return tree, nil
}
