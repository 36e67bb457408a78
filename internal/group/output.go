package group

import (
	"trailgate/dirchk"
	"trailgate/dirdat"
	"trailgate/internal/home"
	"trailgate/internal/message"
	"trailgate/params"
)

// LoadModeOf returns what PURGE and APPEND say.
func LoadModeOf(file params.BatchFile) dirdat.LoadMode {
	switch {
	case file.Purge:
		return dirdat.LoadPurge
	case file.Append:
		return dirdat.LoadAppend
	default:
		return dirdat.LoadOnce
	}
}

// CheckOutput makes sure that the trail which a parameter file names is the one that
// was added for the group.
func CheckOutput(h home.Home, g dirchk.Group, paramFile, trail string, remote bool) error {
	word := func(remote bool) string {
		if remote {
			return "RMTTRAIL"
		}
		return "EXTTRAIL"
	}
	added, named := g.Output, dirchk.Output{Trail: h.TrailName(trail), Remote: remote}
	switch {
	case added.Trail == "":
		return message.Finalf(message.TrailNotAdded, "%s: the trail has not been added; run ADD %s %s, EXTRACT %s",
			paramFile, word(remote), trail, g.Name)
	case h.TrailName(added.Trail) != named.Trail || added.Remote != remote:
		return message.Finalf(message.TrailNotAdded, "%s: it names %s %s, but %s was added with %s %s; correct the file, or delete that trail and add this one",
			paramFile, word(remote), trail, g.Name, word(added.Remote), added.Trail)
	default:
		return nil
	}
}
