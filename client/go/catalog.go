package ampgateway

import (
	"context"
	"maps"
	"slices"
	"time"

	v1 "amp-gateway/gen/amp/gateway/v1"
)

// Well within the time for which a stream may go unread.
const lookupTimeout = 10 * time.Second

// catalog is what the reader has been told of one controller.
type catalog struct {
	datasets map[string]*v1.DatasetState
	// It has had a whole snapshot, so any other dataset is new.
	complete bool
	// The datasets of the snapshot that is arriving. Nil once that has ended.
	snapshot map[string]bool
}

// catalogMirror turns the snapshot that follows a reconnection of WatchDatasets into only what differs.
type catalogMirror struct {
	stub     v1.DatasetServiceClient
	catalogs map[string]*catalog
}

func newCatalogMirror(stub v1.DatasetServiceClient) *catalogMirror {
	return &catalogMirror{stub: stub, catalogs: map[string]*catalog{}}
}

func (m *catalogMirror) of(controller string) *catalog {
	if m.catalogs[controller] == nil {
		m.catalogs[controller] = &catalog{datasets: map[string]*v1.DatasetState{}, snapshot: map[string]bool{}}
	}
	return m.catalogs[controller]
}

func (m *catalogMirror) restart() {
	for _, each := range m.catalogs {
		each.snapshot = map[string]bool{}
	}
}

// apply replaces the response's changes with those that are news to the reader.
func (m *catalogMirror) apply(ctx context.Context, response *v1.WatchDatasetsResponse) {
	var changes []*v1.DatasetChange
	for _, change := range response.Changes {
		changes = append(changes, m.applyChange(ctx, change))
	}
	watched := map[string]bool{}
	for _, state := range response.Controllers {
		watched[state.Controller] = true
		told := m.of(state.Controller)
		if !state.CaughtUp || told.snapshot == nil {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(told.datasets)) {
			if !told.snapshot[name] {
				changes = append(changes, m.update(ctx, withoutVersions(told.datasets[name]), nil))
			}
		}
		told.snapshot, told.complete = nil, true
	}
	// A controller that leaves the stream starts with a snapshot if it comes back.
	for controller, told := range m.catalogs {
		if !watched[controller] {
			told.snapshot = map[string]bool{}
		}
	}
	response.Changes = slices.DeleteFunc(changes, func(change *v1.DatasetChange) bool { return change == nil })
}

// applyChange gives nil if the change is no news.
func (m *catalogMirror) applyChange(ctx context.Context, change *v1.DatasetChange) *v1.DatasetChange {
	state := copyOf(change.Dataset)
	told, name := m.of(state.Controller), datasetName(state)
	if told.snapshot != nil {
		told.snapshot[name] = true
	}
	known := told.datasets[name]
	if change.Deleted {
		return m.update(ctx, withoutVersions(state), nil)
	}
	// This replica's sweep may not have reached a move that the last replica told of.
	if state.Shortened || known != nil && len(change.Events) == 0 && mayBeOlder(state, known) {
		state = m.readState(ctx, state)
	}
	if known == nil && !told.complete {
		told.datasets[name] = state
		return change
	}
	return m.update(ctx, state, change.Events)
}

func (m *catalogMirror) update(ctx context.Context, state *v1.DatasetState, sent []*v1.DatasetEvent) *v1.DatasetChange {
	datasets, name := m.of(state.Controller).datasets, datasetName(state)
	change := diffDatasets(datasets[name], state)
	if change.Deleted {
		delete(datasets, name)
	} else {
		datasets[name] = state
	}
	if len(change.Events) == 0 {
		return nil
	}
	diffs := map[[2]string]*v1.SchemaDiff{}
	for _, event := range sent {
		if event.SchemaDiff != nil {
			diffs[[2]string{event.PreviousManifestHash, event.ManifestHash}] = event.SchemaDiff
		}
	}
	for _, event := range change.Events {
		hashes := [2]string{event.PreviousManifestHash, event.ManifestHash}
		if hashes[0] == "" || hashes[1] == "" {
			continue
		}
		if diffs[hashes] == nil {
			diffs[hashes] = m.readSchemaDiff(ctx, state, hashes)
		}
		event.SchemaDiff = diffs[hashes]
	}
	// The reader may change what it is given.
	return copyOf(change)
}

func (m *catalogMirror) readState(ctx context.Context, otherwise *v1.DatasetState) *v1.DatasetState {
	ctx, cancel := context.WithTimeout(NoCache(ctx), lookupTimeout)
	defer cancel()
	state := withoutVersions(otherwise)
	request := &v1.ListDatasetVersionsRequest{Controller: state.Controller, Dataset: datasetName(state)}
	for page, err := range Pages(ctx, m.stub.ListDatasetVersions, request) {
		if err != nil {
			return otherwise
		}
		state.Versions = append(state.Versions, page.Versions...)
		state.Latest, state.LatestHash = page.Latest, page.LatestHash
	}
	return state
}

func (m *catalogMirror) readSchemaDiff(ctx context.Context, state *v1.DatasetState, hashes [2]string) *v1.SchemaDiff {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	var tables [2][]*v1.TableSchema
	for i, hash := range hashes {
		request := &v1.DescribeDatasetRequest{Controller: state.Controller, Dataset: datasetName(state) + "@" + hash}
		described, err := m.stub.DescribeDataset(ctx, request)
		if err != nil {
			return &v1.SchemaDiff{Breaking: true, Error: err.Error()}
		}
		tables[i] = described.Tables
	}
	return diffSchemas(tables[0], tables[1])
}

func datasetName(state *v1.DatasetState) string { return state.Namespace + "/" + state.Name }

func withoutVersions(state *v1.DatasetState) *v1.DatasetState {
	return &v1.DatasetState{Controller: state.Controller, Namespace: state.Namespace, Name: state.Name}
}
