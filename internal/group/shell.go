package group

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"trailgate/dirdat/change"
	"trailgate/internal/mapping"
)

// mostShellOutput is how much of a command's output goes to the report.
const mostShellOutput = 64 << 10

// runShell runs the command of EVENTACTIONS in the home. Its text is the operator's alone:
// what comes from a row reaches it as arguments and variables, which a shell never runs.
func (p *Process) runShell(ctx context.Context, event *mapping.Event, record *change.Record) error {
	arguments := []string{"-c", event.Shell.Command, p.Name}
	environment := append(os.Environ(), "TRAILGATE_GROUP="+p.Name, "TRAILGATE_TABLE="+record.Table.Name.String(),
		"TRAILGATE_OPERATION="+record.Op.String(), "TRAILGATE_DDL="+record.Statement.Text, "TRAILGATE_CSN="+string(record.Tx.CSN))
	for i, name := range event.Shell.Variables {
		n, err := strconv.Atoi(name)
		if err != nil {
			environment = append(environment, name+"="+event.Values[i])
			continue
		}
		for len(arguments) <= 2+n {
			arguments = append(arguments, "")
		}
		arguments[2+n] = event.Values[i]
	}

	var output boundedText
	command := exec.CommandContext(ctx, "/bin/sh", arguments...)
	command.Dir, command.Env, command.Stdout, command.Stderr = p.Home.Dir, environment, &output, &output
	// STOP ends all that the command has started, and a job that it leaves behind is not waited for.
	command.SysProcAttr, command.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
	err := command.Run()
	if output.text.Len() > 0 {
		p.Log.Print(output.text.String())
	}
	if command.ProcessState != nil && command.ProcessState.Success() {
		return nil
	}
	return err
}

// boundedText keeps the start of what it is given.
type boundedText struct{ text strings.Builder }

func (b *boundedText) Write(p []byte) (int, error) {
	b.text.Write(p[:min(len(p), mostShellOutput-b.text.Len())])
	return len(p), nil
}
