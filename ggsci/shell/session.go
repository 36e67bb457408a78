package shell

import "trailgate/extract/source"

// A session is a connection to a source database.
type session struct {
	source.Admin
	url string
}

func (s *Shell) logOut() {
	if s.session != nil {
		_ = s.session.Close() // all that it did is committed
		s.session = nil
	}
}
