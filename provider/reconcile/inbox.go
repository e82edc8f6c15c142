package reconcile

import "sync"

// An inbox takes what a worker's reads and writes have to tell it.
type inbox struct {
	wake chan struct{}

	mu     sync.Mutex
	events []func()
}

// post has event run on the worker's goroutine, after those posted before it.
func (in *inbox) post(event func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.events = append(in.events, event)
	signal(in.wake)
}

func (w *worker) takeInbox() {
	var events []func()
	// Half of a read's changes would show a marker without its record, and a plan
	// would delete that marker.
	w.cache.snapshot.View(func() {
		w.inbox.mu.Lock()
		defer w.inbox.mu.Unlock()
		events, w.inbox.events = w.inbox.events, nil
	})
	for _, event := range events {
		event()
	}
}
