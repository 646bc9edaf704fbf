package ampgateway

import (
	"context"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	v1 "amp-gateway/gen/amp/gateway/v1"
)

// By default a gateway takes a request of 4 MiB.
const maxKnownBytes = 3 << 20

// WatchDatasets gives a snapshot of the datasets and then their changes. After a reconnection it gives
// only what differs from what you were told. If that is too much to tell the gateway, a controller's
// state has Reset_: forget its datasets, because a new snapshot begins.
//
// Once it has told of a change, no read of this client gives the older state, on any replica.
func (c *Client) WatchDatasets(ctx context.Context, request *v1.WatchDatasetsRequest) *Watch[v1.WatchDatasetsResponse] {
	position := newDatasetsPosition(copyOf(request))
	w := newWatch(ctx, c, v1.DatasetService_WatchDatasets_FullMethodName, position.request, func(response *v1.WatchDatasetsResponse) bool {
		if len(response.Changes) > 0 {
			c.transport.headers.noteChange()
		}
		position.advance(response)
		return false
	})
	w.prepare = position.prepare
	w.delayAfter = func(failure *Error) (time.Duration, bool) {
		if position.sentOwnKnown && failure.Code == codes.ResourceExhausted && failure.Reason == "REQUEST_TOO_LARGE" {
			position.forget()
			return w.reconnects.nextDelay(failure), true
		}
		return w.reconnects.delayAfter(failure)
	}
	return w
}

// datasetsPosition is what the reader of WatchDatasets has been told. It shares no message with the reader.
type datasetsPosition struct {
	request     *v1.WatchDatasetsRequest
	controllers map[string]*controllerPosition
	// The controllers that the next response must tell the reader to forget.
	forgotten    []string
	started      bool
	sentOwnKnown bool
}

type controllerPosition struct {
	datasets     map[string]*v1.DatasetState
	everCaughtUp bool
}

func newDatasetsPosition(request *v1.WatchDatasetsRequest) *datasetsPosition {
	p := &datasetsPosition{request: request, controllers: map[string]*controllerPosition{}}
	for _, known := range request.Known {
		held := p.of(known.Controller)
		held.everCaughtUp = true
		for _, state := range known.Datasets {
			held.datasets[datasetName(state)] = state
		}
	}
	return p
}

func (p *datasetsPosition) of(controller string) *controllerPosition {
	if p.controllers[controller] == nil {
		p.controllers[controller] = &controllerPosition{datasets: map[string]*v1.DatasetState{}}
	}
	return p.controllers[controller]
}

func (p *datasetsPosition) advance(response *v1.WatchDatasetsResponse) {
	for _, change := range response.Changes {
		held, name := p.of(change.Dataset.GetController()), datasetName(change.Dataset)
		// To the gateway, the rest of a snapshot that was cut looks like new datasets.
		if !held.everCaughtUp && held.datasets[name] == nil {
			change.Events = nil
		}
		if change.Deleted {
			delete(held.datasets, name)
		} else {
			held.datasets[name] = copyOf(change.Dataset)
		}
	}
	watched := map[string]*controllerPosition{}
	for _, state := range response.Controllers {
		held := p.of(state.Controller)
		held.everCaughtUp = held.everCaughtUp || state.CaughtUp
		watched[state.Controller] = held
		state.Reset_ = state.Reset_ || slices.Contains(p.forgotten, state.Controller)
	}
	p.controllers, p.forgotten = watched, nil
}

// prepare makes the request resume from the position. The first stream gets the reader's own request.
func (p *datasetsPosition) prepare() {
	if !p.started {
		p.started = true
		return
	}
	p.request.Known = p.known()
	if proto.Size(&v1.WatchDatasetsRequest{Known: p.request.Known}) > maxKnownBytes {
		p.forget()
		p.request.Known = nil
	}
	p.sentOwnKnown = len(p.request.Known) > 0
}

func (p *datasetsPosition) known() (known []*v1.KnownDatasets) {
	for _, controller := range slices.Sorted(maps.Keys(p.controllers)) {
		if held := p.controllers[controller]; held.everCaughtUp || len(held.datasets) > 0 {
			known = append(known, &v1.KnownDatasets{
				Controller: controller,
				Datasets:   slices.SortedFunc(maps.Values(held.datasets), compareDatasets),
			})
		}
	}
	return known
}

func (p *datasetsPosition) forget() {
	p.forgotten = slices.AppendSeq(p.forgotten, maps.Keys(p.controllers))
	clear(p.controllers)
}
