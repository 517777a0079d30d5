package main

import (
	"errors"
	"io"
	"os"
)

// outputFiles creates the files that flags name, but never over one that the command already uses.
type outputFiles struct {
	inUse   []os.FileInfo
	created []*os.File
}

func (o *outputFiles) protect(paths ...string) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			o.inUse = append(o.inUse, info)
		}
	}
}

func (o *outputFiles) protectStreams(streams ...any) {
	for _, stream := range streams {
		if file, ok := stream.(*os.File); ok {
			if info, err := file.Stat(); err == nil {
				o.inUse = append(o.inUse, info)
			}
		}
	}
}

// create returns nil if the flag was not given.
func (o *outputFiles) create(flag, path string) (io.Writer, error) {
	if path == "" {
		return nil, nil
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		for _, used := range o.inUse {
			if os.SameFile(info, used) {
				return nil, usagef("%s would overwrite %s, which this command already reads or writes", flag, path)
			}
		}
	}
	// Unlike os.Create this asks only to write, so that a pipe notices when its reader has gone.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return nil, err
	}
	o.created = append(o.created, file)
	o.protectStreams(file)
	return file, nil
}

func (o *outputFiles) close() (err error) {
	for _, file := range o.created {
		err = errors.Join(err, file.Close())
	}
	return err
}
