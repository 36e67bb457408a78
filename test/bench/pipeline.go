package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/apache/arrow-go/v18/parquet/file"

	"trailgate/dirdat"
	"trailgate/internal/control"
	"trailgate/internal/home"
	"trailgate/test/product"
)

// A pipeline is a home whose groups run one at a time, each on all that the one before has written.
type pipeline struct{ product.Home }

const properties = `gg.target=local
gg.format=parquet
gg.eventhandler.local.pathMappingTemplate=dirout
gg.handler.local.rollOnShutdown=true
gg.handler.local.format.enableTimestampLogicalType=true
gg.handler.local.format.enableDecimalLogicalType=true
`

// newPipeline registers an extract, which so captures all that is committed from now on.
func (b *bench) newPipeline(ctx context.Context, url, addOptions string) (pipeline, error) {
	dir, err := os.MkdirTemp(b.dir, "home")
	if err != nil {
		return pipeline{}, err
	}
	h, homeErr := product.At(b.ggsci, dir)
	port, portErr := product.FreePort()
	err = errors.Join(homeErr, portErr,
		h.Write("mgr.prm", "PORT "+port),
		h.Write("e.prm", "EXTRACT e\nSOURCEDB "+url+"\nEXTTRAIL ./dirdat/aa\nTABLE public.t;"),
		h.Write("p.prm", "EXTRACT p\nRMTHOST 127.0.0.1, MGRPORT "+port+"\nRMTTRAIL ./dirdat/bb\nPASSTHRU\nTABLE *.*;"),
		h.Write("r.prm", "REPLICAT r\nTARGETDB LIBFILE libggjava.so\nGROUPTRANSOPS 20000\nMAP *.*, TARGET *.*;"),
		h.Write("r.properties", properties))
	if err == nil {
		_, err = h.Run(ctx, "create subdirs", "dblogin sourcedb "+url, "register extract e",
			"add extract e, tranlog, begin now"+addOptions, "add exttrail ./dirdat/aa, extract e",
			"add extract p, exttrailsource ./dirdat/aa", "add rmttrail ./dirdat/bb, extract p", "add replicat r, exttrail ./dirdat/bb")
	}
	return pipeline{h}, err
}

func (p pipeline) remove(ctx context.Context) error {
	_, err := p.Run(ctx, "delete extract e")
	return errors.Join(err, os.RemoveAll(p.Dir))
}

// start runs a subcommand, and returns once it has answered the request.
func (p pipeline) start(ctx context.Context, name string, request control.Command, args ...string) (*process, error) {
	child, err := startProcess(exec.CommandContext(ctx, p.Ggsci, append([]string{"--home", p.Dir}, args...)...))
	for err == nil {
		if _, err = control.Call(ctx, p.Socket(name), control.Request{Command: request}); !errors.Is(err, control.ErrUnreachable) {
			break
		}
		select {
		case <-child.ended:
			_, failure := child.wait()
			return nil, errors.Join(err, failure)
		case <-time.After(time.Millisecond):
			err = nil
		}
	}
	if err != nil && child != nil {
		_, _ = child.stop()
	}
	return child, err
}

// drain times a group from its start, through WAIT, to the end of its process.
func (p pipeline) drain(ctx context.Context, kind, name string) (sample, error) {
	child, err := p.start(ctx, name, control.Wait, kind, name)
	if err != nil {
		return sample{}, err
	}
	return child.stop()
}

func (p pipeline) extract(ctx context.Context, want int64) (sample, error) {
	s, err := p.drain(ctx, "extract", "E")
	return s, errors.Join(err, p.checkTrail("dirdat/aa", want))
}

// pump counts the collector's CPU and memory too.
func (p pipeline) pump(ctx context.Context, want int64) (sample, error) {
	manager, err := p.start(ctx, home.Manager, control.Status, "mgr")
	if err != nil {
		return sample{}, err
	}
	s, err := p.drain(ctx, "pump", "P")
	collector, stopErr := manager.stop()
	return s.with(collector), errors.Join(err, stopErr, p.checkTrail("dirdat/bb", want))
}

func (p pipeline) replicat(ctx context.Context, want int64) (sample, error) {
	s, err := p.drain(ctx, "replicat", "R")
	var rows int64
	countErr := p.eachParquet(func(f *file.Reader) error {
		rows += f.NumRows()
		return nil
	})
	return s, errors.Join(err, countErr, checkCount("the Parquet files", rows, want))
}

func (p pipeline) eachParquet(take func(*file.Reader) error) error {
	names, err := p.FS.ReadDir(p.Path("dirout"))
	for i := 0; err == nil && i < len(names); i++ {
		var f *file.Reader
		if f, err = file.OpenParquetFile(p.Path("dirout/"+names[i]), false); err == nil {
			err = errors.Join(take(f), f.Close())
		}
	}
	return err
}

func (p pipeline) checkTrail(name string, want int64) error {
	reader := p.Trail(name).Open(dirdat.Bookmark{})
	defer func() { _ = reader.Close() }()
	for records := int64(0); ; records++ {
		if _, err := reader.Next(); errors.Is(err, dirdat.ErrCaughtUp) {
			return checkCount("trail "+name, records, want)
		} else if err != nil {
			return err
		}
	}
}

func checkCount(what string, got, want int64) error {
	if got != want {
		return fmt.Errorf("counted %d rows in %s, and not %d", got, what, want)
	}
	return nil
}
