package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// A chain is operands with operators between them. Precedence is applied afterwards, since a rule for each level
// would cost the parser five steps for each operand.
type chain struct {
	First *operand `parser:"@@"`
	Links []*link  `parser:"@@*"`
}

type link struct {
	Pos      lexer.Position
	Operator string   `parser:"@Operator"`
	Operand  *operand `parser:"@@"`
}

type operand struct {
	Pos     lexer.Position
	Sign    string `parser:"@( '-':Operator | '+':Operator )?"`
	Name    string `parser:"( @Name"`
	Literal string `parser:"| @Literal"`
	Number  string `parser:"| @Number"`
	Quoted  string `parser:"| @Quoted"`
	Call    *call  `parser:"| @@"`
	Group   *chain `parser:"| '(':Mark @@ ')':Mark )"`
}

type call struct {
	Name string   `parser:"@Function"`
	Open bool     `parser:"( @'(':Mark"`
	Args []*chain `parser:"( @@ ( ',':Mark @@ )* )? ')':Mark )?"`
}

var grammar = sync.OnceValue(func() *participle.Parser[chain] {
	return participle.MustBuild[chain](participle.Lexer(&tokens{}), participle.UseLookahead(0))
})

// Options are what a file says about all its expressions.
type Options struct {
	// QuotesAreLiterals is NOUSEANSISQLQUOTES.
	QuotesAreLiterals bool
	// Suggest returns "; did you mean X?" for the known word nearest to word, or "".
	Suggest func(word string, known []string) string
}

type parser struct {
	Options
	faults []Fault
}

// Parse reads one expression, of at least one piece. It returns either a tree or every fault that it found.
func Parse(pieces []Piece, options Options) (*Node, []Fault) {
	var input tokens
	for _, piece := range pieces {
		if fault := input.add(piece); fault != nil {
			return nil, []Fault{*fault}
		}
	}
	all := input.list
	if len(all) == 0 {
		return nil, []Fault{{Pos: pieces[0].Pos, Text: "an expression is missing here"}}
	}
	stream, err := lexer.Upgrade(&input)
	var tree *chain
	if err == nil {
		tree, err = grammar().ParseFromLexer(stream)
	}
	if err != nil {
		return nil, []Fault{syntaxFault(err, all)}
	}
	p := &parser{Options: options}
	root := p.chain(tree)
	if p.check(root); len(p.faults) > 0 {
		return nil, p.faults
	}
	return root, nil
}

// syntaxFault words the parser's complaint by the token that it met and the one before.
func syntaxFault(err error, all []lexer.Token) Fault {
	index := -1
	if located, ok := errors.AsType[participle.Error](err); ok {
		index = slices.IndexFunc(all, func(t lexer.Token) bool { return t.Pos == located.Position() })
	}
	if index < 0 {
		last := all[len(all)-1]
		return Fault{Pos: last.Pos, Text: fmt.Sprintf("the expression ends too soon, after %q", last.Value)}
	}
	found := all[index]
	fault := func(format string, args ...any) Fault {
		return Fault{Pos: found.Pos, Text: fmt.Sprintf(format, args...)}
	}
	if index == 0 {
		return fault("an expression cannot start with %q", found.Value)
	}
	switch before := all[index-1]; {
	case before.Type == operatorToken || before.Value == "(" || before.Value == ",":
		return fault("a value must follow %q, but found %q", before.Value, found.Value)
	case slices.Contains([]string{"IS", "IN", "LIKE", "BETWEEN", "NOT"}, strings.ToUpper(found.Value)) || strings.EqualFold(before.Value, "NOT"):
		return fault("an expression is not SQL: for IS NULL write = @NULL, for IN @VALONEOF, for LIKE @STRFIND, for BETWEEN two comparisons, and for NOT = 0")
	case before.Type == nameToken && found.Value == "(":
		return Fault{Pos: before.Pos, Text: fmt.Sprintf("the name of a function starts with @, as in @%s (…)", strings.ToUpper(before.Value))}
	case found.Value == ",":
		return fault(`only the arguments of a function are separated by ","; join conditions with AND or OR`)
	}
	return fault("an operator or a comma is missing before %q", found.Value)
}

func (p *parser) fail(at *Node, format string, args ...any) {
	p.faults = append(p.faults, Fault{Pos: at.Pos, Text: fmt.Sprintf(format, args...)})
}

func (p *parser) refuse(at *Node, what, why string) {
	p.faults = append(p.faults, Fault{Pos: at.Pos, Refused: true, Text: what + " is refused: " + why})
}

func precedence(operator string) int {
	switch operator {
	case "OR":
		return 1
	case "AND":
		return 2
	case "+", "-":
		return 4
	case "*", "/", `\`:
		return 5
	}
	return 3
}

func (p *parser) chain(c *chain) *Node {
	links := c.Links
	var climb func(left *Node, least int) *Node
	climb = func(left *Node, least int) *Node {
		for len(links) > 0 && precedence(links[0].Operator) >= least {
			next := links[0]
			links = links[1:]
			left = p.join(left, next, climb(p.operand(next.Operand), precedence(next.Operator)+1))
		}
		return left
	}
	return climb(p.operand(c.First), 0)
}

func (p *parser) join(left *Node, by *link, right *Node) *Node {
	if right.Kind == StateTest && right.Args == nil && (by.Operator == "=" || by.Operator == "<>") {
		right.Args, right.Negated = []*Node{left}, by.Operator == "<>"
		return right
	}
	n := &Node{Pos: by.Pos, Kind: Operator, Text: by.Operator, Args: []*Node{left, right}}
	if n.Text == "!" {
		p.fail(n, `"!" is no operator; write <> for "is not"`)
	}
	return n
}

func (p *parser) operand(o *operand) *Node {
	n := &Node{Pos: o.Pos}
	switch {
	case o.Number != "":
		n.Kind, n.Text = Number, strings.TrimPrefix(o.Sign, "+")+o.Number
		return n
	case o.Name != "":
		n.Kind, n.Text = Column, o.Name
	case o.Quoted != "" && !p.QuotesAreLiterals:
		n.Kind, n.Text = QuotedColumn, unquote(o.Quoted)
	case o.Group != nil:
		n = p.chain(o.Group)
	case o.Call != nil:
		p.call(n, o.Call)
	default:
		n.Kind, n.Text = Literal, unquote(o.Literal+o.Quoted)
	}
	if o.Sign == "" {
		return n
	}
	return &Node{Pos: o.Pos, Kind: Operator, Text: o.Sign, Args: []*Node{{Pos: o.Pos, Kind: Number, Text: "0"}, n}}
}

func (p *parser) call(n *Node, c *call) {
	n.Kind, n.Text = Call, strings.ToUpper(c.Name)
	if !c.Open && (n.Text == "@NULL" || n.Text == "@PRESENT" || n.Text == "@ABSENT") {
		n.Kind = StateTest
	}
	for _, arg := range c.Args {
		n.Args = append(n.Args, p.chain(arg))
	}
}
