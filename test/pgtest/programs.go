package pgtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// ErrNotInstalled says that no PostgreSQL server was found.
var ErrNotInstalled = errors.New("needs PostgreSQL: install its server, or set TRAILGATE_PG_BIN to the directory that holds initdb")

// programs says where PostgreSQL is installed and who runs it.
type programs struct {
	dir string
	// account is nil unless we are root, as whom PostgreSQL will not run.
	account *syscall.Credential
}

func findPrograms() (programs, error) {
	dir, err := findDir()
	if err != nil || os.Geteuid() != 0 {
		return programs{dir: dir}, err
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return programs{}, fmt.Errorf("PostgreSQL does not run as root: %w", err)
	}
	uid, uidErr := strconv.ParseUint(nobody.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(nobody.Gid, 10, 32)
	return programs{dir: dir, account: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, errors.Join(uidErr, gidErr)
}

func findDir() (string, error) {
	if dir := os.Getenv("TRAILGATE_PG_BIN"); dir != "" {
		return filepath.Abs(dir)
	}
	if initdb, err := exec.LookPath("initdb"); err == nil {
		initdb, err = filepath.EvalSymlinks(initdb)
		return filepath.Dir(initdb), err
	}
	// Glob sorts, so the last is the newest.
	if found, _ := filepath.Glob("/usr/lib/postgresql/[1-9][0-9]/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1]), nil
	}
	return "", ErrNotInstalled
}

// command prepares a process in a group of its own, so that an interrupt from
// the terminal leaves it to the watchdog.
func (p programs) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...) //nolint:noctx // the watchdog bounds its life
	command.Dir = "/"
	command.SysProcAttr = &syscall.SysProcAttr{Credential: p.account, Setpgid: true}
	return command
}

func (p programs) tempDir() (string, error) {
	dir, err := os.MkdirTemp("", "trailgate-pg-")
	if err != nil || p.account == nil {
		return dir, err
	}
	return dir, os.Chown(dir, int(p.account.Uid), int(p.account.Gid))
}
