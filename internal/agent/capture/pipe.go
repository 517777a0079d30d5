package capture

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"
)

const (
	readBytes = 32 << 10
	// maxPipeBytes is the most that a pipe holds on Linux, unless root has raised that.
	maxPipeBytes = 1 << 20
)

//nolint:gochecknoglobals // A pool has no state that a caller can see.
var buffers = sync.Pool{New: func() any { return new([readBytes]byte) }}

// readPipe passes on what it reads until the pipe ends or is interrupted, and closes it.
// It has a buffer only while there is something to read, so that a quiet container costs little.
func readPipe(pipe *os.File, take func([]byte)) {
	defer pipe.Close()
	conn, err := pipe.SyscallConn()
	if err != nil {
		return
	}
	for ended := false; !ended && err == nil; {
		err = conn.Read(func(fd uintptr) (done bool) {
			size, empty := readOnce(fd, take)
			ended = size == 0
			return !empty
		})
	}
	if err == nil {
		return
	}
	// The bound is for a process that has outlived its container and still writes.
	_ = conn.Control(func(fd uintptr) {
		for total, size := 0, 1; size > 0 && total < maxPipeBytes; total += size {
			size, _ = readOnce(fd, take)
		}
	})
}

// readOnce never waits. A size of 0 from a pipe that is not merely empty is its end.
func readOnce(fd uintptr, take func([]byte)) (size int, empty bool) {
	buffer := buffers.Get().(*[readBytes]byte)
	defer buffers.Put(buffer)
	size, err := syscall.Read(int(fd), buffer[:])
	if err != nil {
		return 0, errors.Is(err, syscall.EAGAIN)
	}
	if size > 0 {
		take(buffer[:size])
	}
	return size, false
}

// interrupt makes readPipe return once it has what is in the pipe now. It fails only if that has returned already.
func interrupt(pipe *os.File) { _ = pipe.SetReadDeadline(time.Unix(1, 0)) }
