package geofile

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
)

// tempFile returns an empty file, which release closes and removes.
func tempFile() (file *os.File, release func(), err error) {
	if file, err = os.CreateTemp("", "latlng-"); err != nil {
		return nil, nil, err
	}
	// Where an open file can be removed, not even a killed process leaves it behind.
	gone := os.Remove(file.Name()) == nil
	return file, func() {
		if file.Close(); !gone {
			os.Remove(file.Name())
		}
	}, nil
}

// inTempDir lends a directory. Meanwhile Ctrl-C ends the context and not the process, so that the directory is still removed.
func inTempDir(use func(ctx context.Context, dir string) error) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "latlng-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err = use(ctx, dir); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func save(path string, content io.Reader) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

func rewind(file *os.File) error {
	_, err := file.Seek(0, io.SeekStart)
	return err
}
