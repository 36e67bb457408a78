package dirdat

import (
	"fmt"
	"path/filepath"
)

// DiskReserve is the space that a writer leaves free, so that checkpoints and
// reports can still be written and the trail's readers can catch up.
const DiskReserve = 64 << 20

// A LowDiskError reports a block that was not written, for want of space.
type LowDiskError struct {
	Dir  string
	Free int64
}

func (e *LowDiskError) Error() string {
	return fmt.Sprintf("the disk of %s has only %d MB free, and %d MB are kept in reserve", e.Dir, e.Free>>20, DiskReserve>>20)
}

// A spaceCheck asks the disk for its free space once in a few megabytes.
type spaceCheck struct{ allowance int64 }

// admit always admits an empty payload: it moves the readers on, which lets the
// manager purge.
func (s *spaceCheck) admit(t Trail, payloadSize int) error {
	size := int64(payloadSize)
	if size > s.allowance {
		dir := filepath.Dir(t.Path)
		free, err := t.fs().Free(dir)
		if err != nil {
			return err
		}
		if free-DiskReserve < size {
			return &LowDiskError{Dir: dir, Free: free}
		}
		s.allowance = min(free-DiskReserve, size+4<<20)
	}
	s.allowance -= size
	return nil
}
