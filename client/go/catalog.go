package ampgateway

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"

	v1 "amp-gateway/gen/amp/gateway/v1"
)

// NeverCurrent is the [Catalog.Age] of a controller that has never been current.
const NeverCurrent time.Duration = math.MaxInt64

// CatalogOptions are for [Client.Catalog]. Both functions run on the catalog's goroutine, which reads
// nothing meanwhile. They may use the catalog, and close it.
type CatalogOptions struct {
	// OnChange hears of each change, the snapshot's too, after lookups show it. An error ends the catalog.
	OnChange func(*v1.DatasetChange) error
	// OnRetry replaces [Options.OnRetry].
	OnRetry func(cause *Error, delay time.Duration)
}

// Resolution is what a reference stands for.
type Resolution struct {
	Controller string
	// Dataset is namespace/name@hash.
	Dataset string
	// Version is, for latest or a hash, the highest version that holds it, or "".
	Version      string
	ManifestHash string
}

// Catalog is a local copy of every dataset's versions, which a watch keeps current. Its lookups make
// no request, and many goroutines may share it. For a controller, "" means all of them.
//
// Once the watch has ended for good, every lookup gives its error. Once the catalog or its client is
// closed, that is CATALOG_CLOSED.
type Catalog struct {
	cancel               context.CancelFunc
	closed, clientClosed <-chan struct{}

	mu        sync.RWMutex
	index     *catalogIndex
	lastBreak *Error
	failure   error
}

// Catalog starts a catalog of what request, which may be nil, watches. It returns once every
// controller is caught up or has an outage.
//
// ctx limits only that start, to a minute if it has no deadline. Its values and metadata stay with
// the watch, which runs until [Catalog.Close].
func (c *Client) Catalog(ctx context.Context, request *v1.WatchDatasetsRequest, options CatalogOptions) (*Catalog, error) {
	if len(request.GetKnown()) > 0 {
		return nil, invalid("a catalog starts from a snapshot: leave Known empty")
	}
	lifetime, cancel := context.WithCancel(context.WithoutCancel(ctx))
	catalog := &Catalog{
		cancel:       cancel,
		closed:       lifetime.Done(),
		clientClosed: c.transport.lifetime.Done(),
		index:        newCatalogIndex(copyOf(request)),
	}
	watch := c.WatchDatasets(lifetime, request)
	if options.OnRetry == nil {
		options.OnRetry = c.onRetry
	}
	watch.onRetry = func(cause *Error, delay time.Duration) {
		catalog.noteBreak(cause)
		options.OnRetry(cause, delay)
	}
	started := make(chan error, 1)
	go catalog.run(watch, options.OnChange, started)
	if err := catalog.awaitStart(ctx, started); err != nil {
		catalog.Close()
		return nil, err
	}
	return catalog, nil
}

func (c *Catalog) awaitStart(ctx context.Context, started <-chan error) error {
	ctx, cancel := withDefaultTimeout(ctx, time.Minute)
	defer cancel()
	select {
	case err := <-started:
		return err
	case <-ctx.Done():
	}
	failure := contextError(ctx)
	failure.Message = "the catalog did not catch up: " + failure.Message
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.lastBreak != nil {
		failure.Message += ": " + c.lastBreak.Message
	}
	return failure
}

// run sends one value to started.
func (c *Catalog) run(watch *Watch[v1.WatchDatasetsResponse], onChange func(*v1.DatasetChange) error, started chan<- error) {
	var once sync.Once
	failure := c.follow(watch, onChange, func() { once.Do(func() { started <- nil }) })
	c.mu.Lock()
	c.failure = failure
	c.mu.Unlock()
	once.Do(func() { started <- failure })
}

// follow gives the reason why the catalog ended.
func (c *Catalog) follow(watch *Watch[v1.WatchDatasetsResponse], onChange func(*v1.DatasetChange) error, ready func()) error {
	for response, err := range watch.All() {
		if err != nil {
			return err
		}
		c.mu.Lock()
		changes := c.index.apply(response, time.Now())
		c.mu.Unlock()
		for _, change := range changes {
			if onChange == nil || c.closedError() != nil {
				break
			}
			if err := onChange(change); err != nil {
				return err
			}
		}
		if !slices.ContainsFunc(response.Controllers, func(state *v1.ControllerWatchState) bool { return !state.CaughtUp && state.Outage == nil }) {
			ready()
		}
	}
	return cmp.Or[error](c.closedError(), unavailable("CATALOG_NOT_CURRENT", "the gateway ended the catalog's stream"))
}

func (c *Catalog) noteBreak(cause *Error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.index.connected, c.lastBreak = false, cause
}

// Close ends the catalog's watch. It does not wait for an OnChange that is running. It returns nil.
func (c *Catalog) Close() error {
	c.cancel()
	return nil
}

func (c *Catalog) closedError() error {
	if hasEnded(c.closed) || hasEnded(c.clientClosed) {
		return clientError(codes.Canceled, "CATALOG_CLOSED", "the catalog was closed")
	}
	return nil
}

// Unlike a context's Err, this takes no lock.
func hasEnded(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// ended needs mu.
func (c *Catalog) ended() error {
	if err := c.closedError(); err != nil {
		return err
	}
	return c.failure
}

func lookUp[T any](c *Catalog, find func() (T, *Error)) (none T, err error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if err := c.ended(); err != nil {
		return none, err
	}
	found, failure := find()
	if failure != nil {
		return none, failure
	}
	return found, nil
}

// Resolve takes namespace/name, with @latest (the default), @version or @hash. If several
// controllers agree on it, it gives the first by name. Its errors have these reasons:
//
//   - INVALID_REQUEST: the reference is malformed.
//   - NOT_IN_CATALOG: the catalog cannot know, as with @dev. Use GetDataset.
//   - AMBIGUOUS_DATASET: the controllers differ. Name one.
//   - DATASET_NOT_FOUND: there is no such dataset or version.
//   - CATALOG_NOT_CURRENT: the catalog lacks it, but may have missed it.
func (c *Catalog) Resolve(reference, controller string) (Resolution, error) {
	return lookUp(c, func() (Resolution, *Error) { return c.index.resolve(reference, controller) })
}

// Get gives a copy of the state of namespace/name. It fails as [Catalog.Resolve] does, and with
// AMBIGUOUS_DATASET whenever several controllers hold the dataset.
func (c *Catalog) Get(dataset, controller string) (*v1.DatasetState, error) {
	return lookUp(c, func() (*v1.DatasetState, *Error) {
		state, failure := c.index.get(dataset, controller)
		return copyOf(state), failure
	})
}

// Datasets gives a copy of every state, by namespace, name and controller.
func (c *Catalog) Datasets() ([]*v1.DatasetState, error) {
	return lookUp(c, func() ([]*v1.DatasetState, *Error) {
		states := c.index.all()
		for i, state := range states {
			states[i] = copyOf(state)
		}
		return states, nil
	})
}

// IsCurrent reports whether the stream is connected, and its last response showed the controller
// caught up with no outage.
func (c *Catalog) IsCurrent(controller string) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	current, _ := c.index.freshness(controller)
	return current && c.ended() == nil
}

// Age is the time since a response last showed the controller current, or [NeverCurrent]. It is
// below the gateway's heartbeat interval when all is well, and grows through an outage.
func (c *Catalog) Age(controller string) time.Duration {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if _, last := c.index.freshness(controller); !last.IsZero() {
		return time.Since(last)
	}
	return NeverCurrent
}
