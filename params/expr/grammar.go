package expr

import (
	"errors"
	"io"
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// A chain is operands with operators between them. Precedence is applied afterwards, since a rule for each level
// would cost the parser five steps for each operand. The tree holds no text: each Pos.Offset is the index of a token.
type chain struct {
	First *operand `parser:"@@"`
	Links []*link  `parser:"@@*"`
}

type link struct {
	Pos     lexer.Position
	Operand *operand `parser:"( Sign | Operator ) @@"`
}

type operand struct {
	Pos    lexer.Position
	Signed bool   `parser:"@Sign?"`
	Call   *call  `parser:"( Value | @@"`
	Group  *chain `parser:"| Open @@ Close )"`
}

type call struct {
	Open bool     `parser:"Function ( @Open"`
	Args []*chain `parser:"( @@ ( Comma @@ )* )? Close )?"`
}

var grammar = sync.OnceValue(func() *participle.Parser[chain] {
	return participle.MustBuild[chain](participle.Lexer(&shapeLexer{}), participle.UseLookahead(0))
})

// Shapes holds parse trees by the roles of their tokens. A generated file has thousands of expressions of few shapes,
// and parsing each would take most of the time that reading it does.
type Shapes map[string]*chain

func (s Shapes) parse(tokens []lexer.Token) (*chain, error) {
	shape := make([]byte, len(tokens))
	for i, token := range tokens {
		shape[i] = role(token)
	}
	if tree, ok := s[string(shape)]; ok {
		return tree, nil
	}
	stream, err := lexer.Upgrade(&shapeLexer{shape: shape})
	if err != nil {
		return nil, err
	}
	tree, err := grammar().ParseFromLexer(stream)
	if err == nil && s != nil {
		s[string(shape)] = tree
	}
	return tree, err
}

// role is all that the grammar knows of a token.
func role(token lexer.Token) byte {
	switch {
	case token.Type == markToken:
		return token.Value[0]
	case token.Type == functionToken:
		return '@'
	case token.Type != operatorToken:
		return 'v'
	case token.Value == "+" || token.Value == "-":
		return '+'
	}
	return '*'
}

// shapeLexer is both the lexer and its definition, to participle.
type shapeLexer struct {
	shape []byte
	next  int
}

func (*shapeLexer) Symbols() map[string]lexer.TokenType {
	return map[string]lexer.TokenType{
		"EOF": lexer.EOF, "Value": 'v', "Function": '@', "Sign": '+', "Operator": '*', "Open": '(', "Close": ')', "Comma": ',',
	}
}

func (*shapeLexer) Lex(string, io.Reader) (lexer.Lexer, error) {
	return nil, errors.New("expressions are parsed from the pieces of a statement, not from text")
}

func (l *shapeLexer) Next() (lexer.Token, error) {
	at := lexer.Position{Offset: l.next}
	if l.next == len(l.shape) {
		return lexer.EOFToken(at), nil
	}
	l.next++
	return lexer.Token{Type: lexer.TokenType(l.shape[at.Offset]), Value: string(l.shape[at.Offset]), Pos: at}, nil
}
