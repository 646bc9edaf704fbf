package ampgateway_test

import (
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	ampgateway "amp-gateway"
	"amp-gateway/ampgatewaytest"
	v1 "amp-gateway/gen/amp/gateway/v1"
)

var hashA, hashB = strings.Repeat("a", 64), strings.Repeat("b", 64)

// dataset has the one version 1.0.0.
func dataset(controller, fullName, hash string) *v1.DatasetChange {
	namespace, name, _ := strings.Cut(fullName, "/")
	return &v1.DatasetChange{Dataset: &v1.DatasetState{
		Controller: controller, Namespace: namespace, Name: name,
		Versions: []*v1.DatasetVersion{{Version: "1.0.0", ManifestHash: hash}},
		Latest:   "1.0.0", LatestHash: hash,
	}}
}

func deleted(change *v1.DatasetChange) *v1.DatasetChange {
	change.Deleted = true
	return change
}

// batch shows the controllers, such as "eu us", caught up.
func batch(controllers string, changes ...*v1.DatasetChange) *v1.WatchDatasetsResponse {
	response := &v1.WatchDatasetsResponse{Changes: changes}
	for _, name := range strings.Fields(controllers) {
		response.Controllers = append(response.Controllers, &v1.ControllerWatchState{Controller: name, CaughtUp: true})
	}
	return response
}

func behind(response *v1.WatchDatasetsResponse) *v1.WatchDatasetsResponse {
	response.Controllers[0].CaughtUp = false
	return response
}

func watchAll(t *testing.T, client *ampgateway.Client) (responses []*v1.WatchDatasetsResponse) {
	for response, err := range client.WatchDatasets(ctx, nil).All() {
		must(t, err)
		responses = append(responses, response)
	}
	return responses
}

// known gives what each request knew, such as "eu: eth;".
func known(fake *ampgatewaytest.Fake) (all []string) {
	for _, request := range ampgatewaytest.Requests[*v1.WatchDatasetsRequest](fake) {
		text := ""
		for _, each := range request.Known {
			text += each.Controller + ":"
			for _, state := range each.Datasets {
				text += " " + state.Name
			}
			text += ";"
		}
		all = append(all, text)
	}
	return all
}

func TestAWatchOfDatasetsResumesFromWhatItTold(t *testing.T) {
	fake, client := fakeWith(t, ampgateway.Options{})
	fake.Fail("WatchDatasets", drained,
		batch("eu us", dataset("eu", "acme/eth", hashA), dataset("us", "acme/gas", hashA)),
		batch("eu us", deleted(dataset("us", "acme/gas", hashA))))
	fake.Reply("WatchDatasets")
	watchAll(t, client)
	equal(t, known(fake), []string{"", "eu: eth;us:;"})
}

func TestTheRestOfACutSnapshotHasNoEvents(t *testing.T) {
	fake, client := fakeWith(t, ampgateway.Options{})
	moved, rest := dataset("eu", "acme/eth", hashB), dataset("eu", "acme/gas", hashA)
	moved.Events, rest.Events = []*v1.DatasetEvent{{}}, []*v1.DatasetEvent{{}}
	fake.Fail("WatchDatasets", drained, behind(batch("eu", dataset("eu", "acme/eth", hashA))))
	fake.Reply("WatchDatasets", batch("eu", moved, rest))
	changes := watchAll(t, client)[1].Changes
	equal(t, []int{len(changes[0].Events), len(changes[1].Events)}, []int{1, 0})
}

func TestAWatchResetsWhenItKnowsTooMuchToSend(t *testing.T) {
	for _, refused := range []bool{false, true} {
		fake, client := fakeWith(t, ampgateway.Options{})
		if refused {
			fake.Fail("WatchDatasets", drained, batch("eu", dataset("eu", "acme/eth", hashA)))
			fake.Fail("WatchDatasets", &ampgateway.Error{Code: codes.ResourceExhausted, Reason: "REQUEST_TOO_LARGE"})
		} else {
			fake.Fail("WatchDatasets", drained, batch("eu", dataset("eu", "acme/eth", strings.Repeat("a", 2<<20))))
		}
		fake.Reply("WatchDatasets", batch("eu"), batch("eu"))
		var resets []bool
		for _, response := range watchAll(t, client) {
			resets = append(resets, response.Controllers[0].Reset_)
		}
		equal(t, resets, []bool{false, true, false})
		equal(t, known(fake)[len(fake.Calls())-1], "")
	}
}
