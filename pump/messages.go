package pump

import (
	"encoding/binary"
	"errors"

	"trailgate/dirdat"
	"trailgate/internal/message"
)

// A hello asks the collector for a trail.
type hello struct {
	Group      string    `json:"group"`
	Generation dirdat.ID `json:"generation"`
	Trail      string    `json:"trail"`
	FileSize   int64     `json:"file_size"`
	// Known is what the sender has been told is durable. Until then it has only the first SEQNO.
	Known dirdat.Bookmark `json:"known"`
	// Load is set for a RMTFILE.
	Load dirdat.LoadMode `json:"load,omitempty"`
	// Check asks only whether the trail may be written. The answer is the last frame.
	Check bool `json:"check,omitempty"`
}

// A status says what the collector has made durable.
type status struct {
	End dirdat.Bookmark `json:"end"`
	// Token is empty until the sender's generation has committed.
	Token []byte `json:"token,omitempty"`
	// Inherited says that the trail held another generation's files when it was opened.
	Inherited bool `json:"inherited,omitempty"`
	// Paused says why the collector takes nothing for now.
	Paused  string   `json:"paused,omitempty"`
	Failure *failure `json:"failure,omitempty"`
}

// A failure is an error on its way to the sender.
type failure struct {
	Code      message.Code `json:"code"`
	Text      string       `json:"text"`
	Transient bool         `json:"transient,omitempty"`
}

func failureOf(err error) *failure {
	code, transient := message.Classify(err)
	if _, ok := errors.AsType[*dirdat.Error](err); ok {
		code = message.TrailUnusable
	}
	return &failure{Code: code, Text: err.Error(), Transient: transient}
}

// A token is the sender's place in its own trail, as the remote trail stores it:
//
//	| version, 1 | trail id, 16 | seqno, 4 | RBA, 8 | index, 4 |
const (
	tokenVersion = 1
	tokenSize    = 33
)

func appendToken(dst []byte, mark dirdat.Bookmark) []byte {
	dst = binary.BigEndian.AppendUint32(append(append(dst, tokenVersion), mark.Trail[:]...), uint32(mark.Seqno))
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(dst, uint64(mark.RBA)), mark.Index)
}

func parseToken(token []byte) (dirdat.Bookmark, error) {
	if len(token) != tokenSize || token[0] != tokenVersion {
		return dirdat.Bookmark{}, message.Finalf(message.TrailUnusable, "the remote trail holds a position that a later release wrote; upgrade Trailgate")
	}
	return dirdat.Bookmark{Trail: dirdat.ID(token[1:17]), Position: dirdat.Position{
		Seqno: dirdat.Seqno(binary.BigEndian.Uint32(token[17:])),
		RBA:   dirdat.RBA(binary.BigEndian.Uint64(token[21:])),
		Index: binary.BigEndian.Uint32(token[29:]),
	}}, nil
}
