package params

import (
	"errors"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// A list is whatever stands between parentheses: columns, options, pairs or an expression.
type list struct {
	Items []*item
	Close lexer.Token
}

// An item is a comma or an =, which an expression needs, or else an argument.
type item struct {
	Pos      lexer.Position
	Symbol   string
	Argument *argument
}

// Parse implements participle.Parseable. Only the parentheses are matched here, since the clause that owns the list
// has its own grammar, and reflecting on each token twice would double the time that a large file takes.
func (l *list) Parse(tokens *lexer.PeekingLexer) error {
	if open := tokens.Peek(); open.Type != symbolToken || open.Value != "(" {
		return participle.NextMatch
	}
	for tokens.Next(); ; {
		token := tokens.Peek()
		next := &item{Pos: token.Pos, Argument: &argument{Pos: token.Pos}}
		switch {
		case token.Type == wordToken:
			next.Argument.Word = tokens.Next().Value
		case token.Type == literalToken:
			next.Argument.Literal = tokens.Next().Value
		case token.Type == secretToken:
			next.Argument.Secret = tokens.Next().Value
		case token.Value == "," || token.Value == "=":
			next.Symbol, next.Argument = tokens.Next().Value, nil
		case token.Value == ")":
			l.Close = *tokens.Next()
			return nil
		case token.Value == "(":
			next.Argument.List = &list{}
			if err := next.Argument.List.Parse(tokens); err != nil {
				return err
			}
		default:
			return errors.New("a list is not closed")
		}
		l.Items = append(l.Items, next)
	}
}
