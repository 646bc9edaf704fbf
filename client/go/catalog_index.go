package ampgateway

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"

	v1 "amp-gateway/gen/amp/gateway/v1"
)

// catalogIndex is what a [Catalog] holds, and answers its lookups. It has no lock and no clock.
type catalogIndex struct {
	filter       *v1.WatchDatasetsRequest
	connected    bool
	lastResponse time.Time
	controllers  map[string]*indexedController
	// By every spelling of a reference but a hash in upper case. Each list is sorted by controller.
	resolutions map[string][]Resolution
}

type indexedController struct {
	datasets map[string]*v1.DatasetState
	// The datasets from before a reset that the new snapshot has not had yet.
	unconfirmed map[string]*v1.DatasetState
	// Whether the last response showed it caught up with no outage, and when one last did.
	current     bool
	lastCurrent time.Time
}

func newCatalogIndex(filter *v1.WatchDatasetsRequest) *catalogIndex {
	return &catalogIndex{filter: filter, controllers: map[string]*indexedController{}, resolutions: map[string][]Resolution{}}
}

func (x *catalogIndex) of(controller string) *indexedController {
	if x.controllers[controller] == nil {
		x.controllers[controller] = &indexedController{datasets: map[string]*v1.DatasetState{}}
	}
	return x.controllers[controller]
}

// apply gives the response's changes, and then the deletions that it implies. The index shares none of them.
func (x *catalogIndex) apply(response *v1.WatchDatasetsResponse, now time.Time) []*v1.DatasetChange {
	x.connected, x.lastResponse = true, now
	for _, state := range response.Controllers {
		if held := x.of(state.Controller); state.Reset_ {
			held.unconfirmed = maps.Clone(held.datasets)
		}
	}
	changes := response.Changes
	for _, change := range changes {
		x.remove(change.Dataset)
		if !change.Deleted {
			x.add(copyOf(change.Dataset))
		}
	}
	drop := func(datasets map[string]*v1.DatasetState) {
		for _, state := range slices.SortedFunc(maps.Values(datasets), compareDatasets) {
			x.remove(state)
			changes = append(changes, &v1.DatasetChange{Dataset: state, Deleted: true})
		}
	}
	left := maps.Clone(x.controllers)
	for _, state := range response.Controllers {
		delete(left, state.Controller)
		held := x.of(state.Controller)
		if held.current = state.CaughtUp && state.Outage == nil; held.current {
			held.lastCurrent = now
		}
		if state.CaughtUp {
			drop(held.unconfirmed)
		}
	}
	for controller, held := range left {
		drop(held.datasets)
		delete(x.controllers, controller)
	}
	return changes
}

func (x *catalogIndex) add(state *v1.DatasetState) {
	x.of(state.Controller).datasets[datasetName(state)] = state
	for reference, resolution := range resolutionsOf(state) {
		all := append(x.resolutions[reference], resolution)
		slices.SortFunc(all, func(a, b Resolution) int { return cmp.Compare(a.Controller, b.Controller) })
		x.resolutions[reference] = all
	}
}

// remove drops whatever is held under the controller and name of state.
func (x *catalogIndex) remove(state *v1.DatasetState) {
	held, name := x.of(state.GetController()), datasetName(state)
	for reference := range resolutionsOf(held.datasets[name]) {
		x.resolutions[reference] = slices.DeleteFunc(x.resolutions[reference], func(each Resolution) bool { return each.Controller == state.GetController() })
		if len(x.resolutions[reference]) == 0 {
			delete(x.resolutions, reference)
		}
	}
	delete(held.datasets, name)
	delete(held.unconfirmed, name)
}

// resolutionsOf gives what each reference to a dataset stands for. A nil state has none.
func resolutionsOf(state *v1.DatasetState) map[string]Resolution {
	name, found := datasetName(state), map[string]Resolution{}
	add := func(version, hash string, references ...string) {
		resolution := Resolution{Controller: state.Controller, Dataset: name + "@" + hash, Version: version, ManifestHash: hash}
		for _, reference := range append(references, resolution.Dataset) {
			found[reference] = resolution
		}
	}
	// Lowest first, so that a hash is left with the highest version that holds it.
	for _, each := range slices.Backward(state.GetVersions()) {
		add(each.Version, each.ManifestHash, name+"@"+each.Version)
	}
	if state.GetLatestHash() != "" {
		add(state.Latest, state.LatestHash, name, name+"@latest")
	}
	return found
}

func (x *catalogIndex) resolve(reference, controller string) (Resolution, *Error) {
	var first *Resolution
	all := x.resolutions[reference]
	for i := range all {
		switch each := &all[i]; {
		case controller != "" && each.Controller != controller:
		case first == nil:
			first = each
		case each.ManifestHash != first.ManifestHash:
			return Resolution{}, ambiguous(reference, first.Controller, each.Controller)
		}
	}
	if first != nil {
		return *first, nil
	}
	name, revision, failure := parseReference(reference)
	if failure != nil {
		return Resolution{}, failure
	}
	if canonical := name + "@" + revision; canonical != reference {
		return x.resolve(canonical, controller)
	}
	switch {
	case revision == "dev":
		failure = notInCatalog(reference, "it does not follow dev")
	case hashPattern.MatchString(revision):
		failure = notInCatalog(reference, "it has only the hashes of versions and of latest")
	case revision != "latest" && slices.ContainsFunc(x.holders(name, controller), (*v1.DatasetState).GetShortened):
		failure = notInCatalog(reference, "the dataset has more versions than the stream carries")
	default:
		failure = x.explainMiss(reference, name, controller)
	}
	return Resolution{}, failure
}

func (x *catalogIndex) get(name, controller string) (*v1.DatasetState, *Error) {
	switch states := x.holders(name, controller); {
	case len(states) == 1:
		return states[0], nil
	case len(states) > 1:
		return nil, ambiguous(name, states[0].Controller, states[1].Controller)
	}
	if failure := checkDatasetName(name); failure != nil {
		return nil, failure
	}
	return nil, x.explainMiss(name, name, controller)
}

func (x *catalogIndex) holders(name, controller string) (states []*v1.DatasetState) {
	for each, held := range x.controllers {
		if state := held.datasets[name]; state != nil && (controller == "" || controller == each) {
			states = append(states, state)
		}
	}
	slices.SortFunc(states, compareDatasets)
	return states
}

func (x *catalogIndex) all() (states []*v1.DatasetState) {
	for _, held := range x.controllers {
		states = slices.AppendSeq(states, maps.Values(held.datasets))
	}
	slices.SortFunc(states, compareDatasets)
	return states
}

// explainMiss says "not found" only of what the catalog would know.
func (x *catalogIndex) explainMiss(reference, name, controller string) *Error {
	namespace, _, _ := strings.Cut(name, "/")
	current, _ := x.freshness(controller)
	switch {
	case controller != "" && x.controllers[controller] == nil:
		return notInCatalog(reference, "it does not watch the controller "+controller)
	case x.filter.Namespace != "" && x.filter.Namespace != namespace,
		len(x.filter.Datasets) > 0 && !slices.Contains(x.filter.Datasets, name):
		return notInCatalog(reference, "its request leaves the dataset out")
	case !current:
		return unavailable("CATALOG_NOT_CURRENT", "the catalog lacks %s, but is not current", reference)
	}
	return clientError(codes.NotFound, "DATASET_NOT_FOUND", "there is no dataset %s", reference)
}

// freshness is that of a controller, or for "" the worst of all. The time is zero for never.
func (x *catalogIndex) freshness(controller string) (current bool, lastCurrent time.Time) {
	if controller != "" && x.controllers[controller] == nil {
		return false, time.Time{}
	}
	current, lastCurrent = x.connected, x.lastResponse
	for each, held := range x.controllers {
		if controller == "" || controller == each {
			current = current && held.current
			if held.lastCurrent.Before(lastCurrent) {
				lastCurrent = held.lastCurrent
			}
		}
	}
	return current, lastCurrent
}

func ambiguous(reference, one, other string) *Error {
	return clientError(codes.FailedPrecondition, "AMBIGUOUS_DATASET", "the controllers %s and %s each have their own %s: name one", one, other, reference)
}

func notInCatalog(reference, why string) *Error {
	return clientError(codes.FailedPrecondition, "NOT_IN_CATALOG", "the catalog cannot know %s, because %s: use GetDataset", reference, why)
}
