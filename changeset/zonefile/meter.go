package zonefile

import (
	"fmt"
	"io"
	"io/fs"
)

// A meter enforces the limit on file size, over what is read and generated.
type meter struct{ used, limit int64 }

func (m *meter) charge(n int64) error {
	if n > m.limit-m.used {
		return fmt.Errorf("%w: file size is over %d bytes", ErrLimit, m.limit)
	}
	m.used += n
	return nil
}

// precheck refuses a file on disk without reading up to the limit first.
func (m *meter) precheck(r io.Reader) error {
	if f, ok := r.(fs.File); ok {
		if info, err := f.Stat(); err == nil && info.Size() > m.limit {
			return m.charge(info.Size())
		}
	}
	return nil
}

type meteredReader struct {
	r     io.Reader
	meter *meter
}

func (m meteredReader) Read(p []byte) (int, error) {
	n, err := m.r.Read(p)
	if tooLarge := m.meter.charge(int64(n)); tooLarge != nil {
		return 0, tooLarge
	}
	return n, err
}
