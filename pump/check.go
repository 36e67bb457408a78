package pump

import (
	"context"
	"fmt"

	"trailgate/dirchk"
	"trailgate/internal/group"
	"trailgate/internal/home"
	"trailgate/params"
)

// Check tries a pump's parameters, its connection, and its statements on the definitions
// that its trail brings. It changes nothing, and leaves a running pump connected.
func Check(ctx context.Context, h home.Home, g dirchk.Group, upstream group.Upstream, found *group.Findings) {
	settings, err := params.LoadPump(h.Dir, h.ParamFile(g.Name), g.Name)
	if err != nil {
		found.Fail("parameters", err)
		return
	}
	if !found.File("parameters", settings.File, group.CheckOutput(h, g, settings.Path, settings.Trail, true)) {
		return
	}
	if l, err := connect(ctx, settings.Remote, hello{Group: g.Name, Trail: settings.Trail, Check: true}, func(string) {}); err != nil {
		found.Fail("connection", err)
	} else {
		l.close()
		found.Pass("connection", fmt.Sprintf("The manager at %s takes trail %s.", addressOf(settings.Remote), settings.Trail))
	}
	found.Input(h, g, g.Input.Trail, settings.Tables, upstream)
}
