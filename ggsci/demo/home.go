package demo

import (
	"bytes"
	"context"
	"embed"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"trailgate/internal/home"
)

//go:embed files
var parameterFiles embed.FS

// createHome makes a temporary directory with the demo's dirprm.
func createHome(ctx context.Context) (home.Home, error) {
	port, err := freePort(ctx)
	if err != nil {
		return home.Home{}, err
	}
	dir, err := os.MkdirTemp("", "trailgate-demo-")
	if err == nil {
		err = os.Mkdir(filepath.Join(dir, "dirprm"), 0o750)
	}
	if err != nil {
		return home.Home{}, err
	}
	err = fs.WalkDir(parameterFiles, "files", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := parameterFiles.ReadFile(path)
		if err != nil {
			return err
		}
		text = bytes.ReplaceAll(text, []byte("{{port}}"), []byte(strconv.Itoa(port)))
		return os.WriteFile(filepath.Join(dir, "dirprm", entry.Name()), text, 0o600)
	})
	if err != nil {
		return home.Home{}, err
	}
	return home.At(dir)
}

func freePort(ctx context.Context) (int, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}
