package shell

import (
	"context"
	"errors"
	"io"
	"strings"
	"unicode/utf8"
)

var answers = map[string]bool{"y": true, "yes": true, "n": false, "no": false}

func readAnswer(line string) (agreed, isAnswer bool) {
	agreed, isAnswer = answers[strings.ToLower(strings.TrimSpace(line))]
	return agreed, isAnswer
}

// confirm asks a question. The next line of a script answers it only if it is y or n, so that no command is swallowed.
func (s *Shell) confirm(ctx context.Context, question string) (agreed bool, _ error) {
	question += " (y/n)? "
	if s.keyboard == nil {
		s.out.print(question)
		defer s.out.endLine()
	}
	if s.script != nil {
		line, _ := s.script.Peek(ctx) // whoever plays the script meets the error next
		if agreed, isAnswer := readAnswer(line); isAnswer {
			_, err := s.script.Next(ctx)
			return agreed && err == nil, err
		}
	}
	if s.keyboard == nil {
		s.out.endLine()
		return false, refusal("Nothing was done, since there was no answer; end the command with ! to go ahead without the question")
	}
	if err := s.openTerminal(); err != nil {
		return false, err
	}
	for {
		line, err := s.terminal.ReadLine(ctx, question)
		if err != nil {
			return false, unanswered(err)
		}
		if agreed, isAnswer := readAnswer(line); isAnswer {
			return agreed, nil
		}
	}
}

// askPassword reads a password with no echo, or else takes the next line of standard input.
func (s *Shell) askPassword(ctx context.Context) (password string, err error) {
	const prompt = "Password: "
	if s.keyboard == nil {
		s.out.print(prompt)
		password, err = s.pipe.Next(ctx)
		s.out.endLine()
	} else if err = s.openTerminal(); err == nil {
		password, err = s.terminal.ReadSecret(ctx, prompt)
	}
	if strings.ContainsRune(password, utf8.RuneError) {
		return "", errors.New("the password is not UTF-8 text; set the terminal to UTF-8 and type it again")
	}
	return password, unanswered(err)
}

func unanswered(err error) error {
	if errors.Is(err, io.EOF) {
		return refusal("Nothing was done, since there was no answer")
	}
	return err
}
