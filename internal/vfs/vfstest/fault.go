package vfstest

import (
	"sync/atomic"
	"syscall"
)

// SetFault makes fault decide each later call: an error from it fails the call.
// It runs under the file system's lock, so it must not use the file system. A nil
// fault fails nothing.
func (m *FS) SetFault(fault func(Call) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.fault = fault
}

func (m *FS) injected(op, name string) error {
	if m.fault == nil {
		return nil
	}
	return m.fault(Call{Op: op, Name: name})
}

// FailCall fails the nth call from now with EIO, counting from 1. With forGood,
// every later call fails too, which is how a killed process looks from the disk.
// The result reports whether that call has been reached.
func (m *FS) FailCall(n int, forGood bool) (reached func() bool) {
	var calls atomic.Int64
	m.SetFault(func(Call) error {
		if count := int(calls.Add(1)); count == n || forGood && count > n {
			return syscall.EIO
		}
		return nil
	})
	return func() bool { return int(calls.Load()) >= n }
}
