package expr

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // It is what @OGG_SHA1 means.
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"unicode"
	"unicode/utf8"

	"trailgate/dirdat/change"
	syntax "trailgate/params/expr"
)

// offsetOf returns where text goes on after count characters, or its end.
func offsetOf(text []byte, count int64) int {
	offset := 0
	for ; count > 0 && offset < len(text); count-- {
		_, size := utf8.DecodeRune(text[offset:])
		offset += size
	}
	return offset
}

func firstCharacters(text []byte, count int64) []byte { return text[:offsetOf(text, count)] }

func concatenate(f *Frame, v []change.Value) change.Value {
	joined := f.arena
	for i := range v {
		joined = append(joined, v[i].Data...)
	}
	return f.built(change.Text, joined)
}

func concatenateCut(f *Frame, v []change.Value) change.Value {
	joined := f.arena
	for ; len(v) > 0; v = v[2:] {
		joined = append(joined, firstCharacters(v[0].Data, v[1].Int())...)
	}
	return f.built(change.Text, joined)
}

func extract(_ *Frame, v []change.Value) change.Value {
	head := firstCharacters(v[0].Data, v[2].Int())
	return textValue(head[offsetOf(head, max(v[1].Int(), 1)-1):])
}

func find(f *Frame, v []change.Value) change.Value {
	text, start := v[0].Data, 0
	if len(v) == 3 {
		start = offsetOf(text, max(v[2].Int(), 1)-1)
	}
	at := bytes.Index(text[start:], v[1].Data)
	if at < 0 {
		return truths[0]
	}
	return f.integer(int64(utf8.RuneCount(text[:start+at]) + 1))
}

func length(f *Frame, v []change.Value) change.Value {
	if v[0].Kind == change.Bytes {
		return f.integer(int64(len(v[0].Data)))
	}
	return f.integer(int64(utf8.RuneCount(v[0].Data)))
}

func compareStrings(f *Frame, v []change.Value) change.Value {
	a, b := v[0].Data, v[1].Data
	if len(v) == 3 {
		a, b = firstCharacters(a, v[2].Int()), firstCharacters(b, v[2].Int())
	}
	return f.integer(int64(compareText(a, b)))
}

func equalStrings(_ *Frame, v []change.Value) change.Value {
	return truth(compareText(v[0].Data, v[1].Data) == 0)
}

func (c *compiler) compareWithNull(n *syntax.Node) term {
	args, equality := c.terms(n.Args), n.Text == "@STREQNULL"
	return term{result: truthResult, partial: anyPartial(args), eval: func(f *Frame) change.Value {
		a, b := f.bytes(args[0].eval(f)), f.bytes(args[1].eval(f))
		order := truth(Present(a)).Int() - truth(Present(b)).Int()
		if state := worse(a, b); Present(state) {
			order = int64(compareText(a.Data, b.Data))
		} else if state.Kind != change.Null {
			return state
		}
		if equality {
			return truth(order == 0)
		}
		return f.integer(order)
	}}
}

// longestText stops replacements that feed each other from taking all memory.
const longestText = 1 << 30

var tooLong = invalid("@STRSUB makes a text of more than a gigabyte")

func substitute(f *Frame, v []change.Value) change.Value {
	text := v[0].Data
	for v = v[1:]; len(v) > 0; v = v[2:] {
		old, with := v[0].Data, v[1].Data
		count := bytes.Count(text, old)
		if len(old) == 0 || count == 0 {
			continue
		}
		if len(text)+count*(len(with)-len(old)) > longestText {
			return tooLong
		}
		replaced := f.arena
		for range count {
			var before []byte
			before, text, _ = bytes.Cut(text, old)
			replaced = append(append(replaced, before...), with...)
		}
		text = f.built(change.Text, append(replaced, text...)).Data
	}
	return textValue(text)
}

func trimming(trim func([]byte, string) []byte) func(*Frame, []change.Value) change.Value {
	return func(_ *Frame, v []change.Value) change.Value { return textValue(trim(v[0].Data, " ")) }
}

func (f *Frame) upper(text []byte) change.Value {
	raised := f.arena
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError {
			raised = append(raised, text[:size]...)
		} else {
			raised = utf8.AppendRune(raised, unicode.ToUpper(r))
		}
		text = text[size:]
	}
	return f.built(change.Text, raised)
}

func (c *compiler) numberAsText(n *syntax.Node) term {
	arg, style := c.term(n.Args[0]), n.Args[1].Text
	whole, scale, bounded := arg.result.digits()
	width := int(whole + scale + min(scale, 1))
	if len(n.Args) == 3 {
		width = n.Args[2].Int()
	} else if !bounded && style != "LEFT" {
		return c.fail(n, "@STRNUM pads to the width of its number's type, and this one has none; give the length as a third argument")
	}
	return strict([]term{arg}, ResultOf(textType), func(f *Frame, v []change.Value) change.Value {
		value := textAsNumber(f, v)
		if !Present(value) {
			return value
		}
		text := f.text(value).Data
		digits, _ := cutSign(text)
		switch pad := width - len(digits); style {
		case "LEFTSPACE":
			return f.built(change.Text, appendRepeated(append(f.arena, text...), ' ', pad))
		case "RIGHT":
			return f.built(change.Text, append(appendRepeated(f.arena, ' ', pad), text...))
		case "RIGHTZERO":
			sign := text[:len(text)-len(digits)]
			return f.built(change.Text, append(appendRepeated(append(f.arena, sign...), '0', pad), digits...))
		}
		return textValue(text)
	}, (*Frame).same)
}

func textAsNumber(f *Frame, v []change.Value) change.Value {
	n, ok := f.number(v[0])
	if !ok {
		return notANumber
	}
	return f.result(n)
}

var (
	notEightBytes = invalid("@NUMBIN takes from 1 to 8 bytes")
	notHex        = invalid("the text given to @HEXTOBIN is not pairs of hexadecimal digits")
)

func bytesAsNumber(f *Frame, v []change.Value) change.Value {
	if size := len(v[0].Data); size == 0 || size > 8 {
		return notEightBytes
	}
	var n uint64
	for _, c := range v[0].Data {
		n = n<<8 | uint64(c)
	}
	v[0] = f.built(change.Text, strconv.AppendUint(f.arena, n, 10))
	return textAsNumber(f, v)
}

func asBinary(_ *Frame, v []change.Value) change.Value {
	return change.Value{Kind: change.Bytes, Data: v[0].Data}
}

func toHex(f *Frame, v []change.Value) change.Value {
	return f.upper(f.built(change.Text, hex.AppendEncode(f.arena, v[0].Data)).Data)
}

func fromHex(f *Frame, v []change.Value) change.Value {
	decoded, err := hex.AppendDecode(f.arena, v[0].Data)
	if err != nil {
		return notHex
	}
	return f.built(change.Bytes, decoded)
}

func toBase64(f *Frame, v []change.Value) change.Value {
	return f.built(change.Text, base64.StdEncoding.AppendEncode(f.arena, v[0].Data))
}

func sha1Of(f *Frame, v []change.Value) change.Value {
	sum := sha1.Sum(v[0].Data) //nolint:gosec // See the import.
	return f.built(change.Bytes, append(f.arena, sum[:]...))
}
