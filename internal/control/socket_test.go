package control

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"trailgate/internal/testkit"
)

func TestADeepHomeHasASocketThatOnlyItsOwnerReaches(t *testing.T) {
	socket := filepath.Join(t.TempDir(), strings.Repeat("deep/", 40), "E1")
	server := testkit.Must(Listen(socket, func(_ context.Context, r Request) (Response, error) {
		if r.Command == Status {
			return Response{Port: 7809}, nil
		}
		return Response{}, Unknown(r)
	}))
	testkit.Equal(t, 0o700, testkit.Must(os.Stat(filepath.Dir(socket))).Mode().Perm())
	testkit.Equal(t, 7809, testkit.Must(Call(t.Context(), socket, Request{Command: Status})).Port)
	_, err := Call(t.Context(), socket, Request{Command: "dance"})
	testkit.ErrorHas(t, err, `does not take the request "dance"`)

	var response Response
	testkit.Check(viaShortPath(socket, func(path string) error {
		conn := testkit.Must(new(net.Dialer).DialContext(t.Context(), "unix", path))
		return errors.Join(json.NewEncoder(conn).Encode(Request{Version: protocolVersion + 1, Command: Status}), json.NewDecoder(conn).Decode(&response), conn.Close())
	}))
	testkit.ErrorHas(t, response.err(), "runs an earlier release")

	testkit.Check(server.Close())
	if _, err := Call(t.Context(), socket, Request{Command: Status}); !errors.Is(err, ErrUnreachable) {
		t.Fatal(err)
	}
}

func TestAHandlerLearnsThatItsCallerHasGone(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "E1")
	calling, hangUp := context.WithCancel(t.Context())
	noticed := make(chan struct{})
	server := testkit.Must(Listen(socket, func(ctx context.Context, _ Request) (Response, error) {
		hangUp()
		<-ctx.Done()
		close(noticed)
		return Response{}, ctx.Err()
	}))
	if _, err := Call(calling, socket, Request{Command: Wait}); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	<-noticed
	testkit.Check(server.Close())
}
