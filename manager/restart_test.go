package manager

import (
	"testing"
	"time"

	"trailgate/internal/testkit"
	"trailgate/params"
)

func TestAutorestartWaitsGivesUpAndCountsAgain(t *testing.T) {
	rule := params.RestartRule{Retries: 2, Wait: 10 * time.Second, Reset: 100 * time.Second}
	var r restarts
	start := time.Unix(1e9, 0)
	r.abended(start)
	said := map[int]verdict{}
	for second := range 125 { // of a group that abends again at once
		if v := r.decide(rule, start.Add(time.Duration(second)*time.Second)); v != holdOff {
			said[second] = v
		}
	}
	testkit.Equal(t, map[int]verdict{10: restartNow, 20: restartNow, 30: restartNow, 31: giveUp, 110: restartNow, 120: restartNow}, said)
}
