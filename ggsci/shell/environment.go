package shell

import (
	"cmp"
	"context"
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"

	"trailgate/ggsci/shell/layout"
	"trailgate/ggsci/shell/reply"
	"trailgate/internal/version"
)

// environment adds to the JSON of the command what SHOW and VERSIONS tell.
func (s *Shell) environment() reply.Environment {
	env := reply.Environment{Version: version.Number, System: runtime.GOOS, Home: s.home.Dir, Editor: s.editorCommand()}
	if name := new(unix.Utsname); unix.Uname(name) == nil {
		env.System = fmt.Sprint(unix.ByteSliceToString(name.Sysname[:]), " ", unix.ByteSliceToString(name.Release[:]), " ", unix.ByteSliceToString(name.Machine[:]))
	}
	if s.session != nil {
		env.Database = s.session.Name()
	}
	s.out.data.Environment = &env
	return env
}

func show(_ context.Context, s *Shell) error {
	s.out.report(layout.Show(s.home, s.environment().Editor))
	return nil
}

func versions(_ context.Context, s *Shell) error {
	env := s.environment()
	s.out.report(fmt.Sprintf("Operating System:\n%s\n\n%s:\nVersion %s %s\n\nDatabase:\n%s",
		env.System, version.Product, env.Version, runtime.Version(), cmp.Or(env.Database, string(errNotLoggedIn))))
	return nil
}
