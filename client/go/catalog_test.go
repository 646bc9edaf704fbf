package ampgateway_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	ampgateway "amp-gateway"
	v1 "amp-gateway/gen/amp/gateway/v1"
)

func startCatalog(t *testing.T, client *ampgateway.Client, request *v1.WatchDatasetsRequest, options ampgateway.CatalogOptions) *ampgateway.Catalog {
	t.Helper()
	// The catalog outlives the context of its start.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	catalog, err := client.Catalog(ctx, request, options)
	must(t, err)
	return catalog
}

// answer gives "controller version first-digit-of-the-hash", or the error's reason.
func answer(catalog *ampgateway.Catalog, reference, controller string) string {
	found, err := catalog.Resolve(reference, controller)
	if err != nil {
		return ampgateway.Reason(err)
	}
	return fmt.Sprintf("%s %s %.1s", found.Controller, found.Version, found.ManifestHash)
}

func awaitAnswer(t *testing.T, catalog *ampgateway.Catalog, reference, want string) {
	t.Helper()
	await(t, reference+" gives "+want, func() bool { return answer(catalog, reference, "") == want })
}

func TestACatalogResolvesWithNoRequest(t *testing.T) {
	fake, client := fakeWith(t, ampgateway.Options{})
	eth, long := dataset("eu", "acme/eth", hashB), dataset("eu", "acme/long", hashA)
	eth.Dataset.Latest = "2.0.0"
	eth.Dataset.Versions = []*v1.DatasetVersion{{Version: "2.0.0", ManifestHash: hashB}, {Version: "1.1.0", ManifestHash: hashA}, {Version: "1.0.0", ManifestHash: hashA}}
	long.Dataset.Shortened = true
	fake.Open("WatchDatasets", behind(batch("eu us", eth, long)), batch("eu us",
		dataset("us", "acme/same", hashA), dataset("eu", "acme/same", hashA),
		dataset("eu", "acme/split", hashA), dataset("us", "acme/split", hashB)))
	catalog := startCatalog(t, client, &v1.WatchDatasetsRequest{Namespace: "acme"}, ampgateway.CatalogOptions{})
	for _, test := range [][3]string{
		{"acme/eth", "", "eu 2.0.0 b"},
		{"acme/eth@latest", "eu", "eu 2.0.0 b"},
		{"acme/eth@1.0.0", "", "eu 1.0.0 a"},
		{"acme/eth@" + hashA, "", "eu 1.1.0 a"},
		{"acme/eth@" + strings.ToUpper(hashA), "", "eu 1.1.0 a"},
		{"acme/same", "", "eu 1.0.0 a"},
		{"acme/split", "us", "us 1.0.0 b"},
		{"acme/split", "", "AMBIGUOUS_DATASET"},
		{"acme/eth@3.0.0", "", "DATASET_NOT_FOUND"},
		{"acme/eth", "us", "DATASET_NOT_FOUND"},
		{"acme/eth", "asia", "NOT_IN_CATALOG"},
		{"acme/eth@dev", "", "NOT_IN_CATALOG"},
		{"acme/eth@" + strings.Repeat("c", 64), "", "NOT_IN_CATALOG"},
		{"acme/long@0.1.0", "", "NOT_IN_CATALOG"},
		{"other/eth", "", "NOT_IN_CATALOG"},
		{"", "", "INVALID_REQUEST"},
		{"Acme/eth", "", "INVALID_REQUEST"},
		{"acme/eth@", "", "INVALID_REQUEST"},
		{"acme/eth@1.0", "", "INVALID_REQUEST"},
	} {
		if got := answer(catalog, test[0], test[1]); got != test[2] {
			t.Errorf("%q: got %s", test, got)
		}
	}
	equal(t, testing.AllocsPerRun(100, func() { _, _ = catalog.Resolve("acme/eth", "") }), 0)
	failsWith(t, errorOf(catalog.Get("acme/same", "")), "AMBIGUOUS_DATASET")
	failsWith(t, errorOf(catalog.Get("acme/eth@1.0.0", "")), "INVALID_REQUEST")
	state, err := catalog.Get("acme/eth", "")
	must(t, err)
	state.Latest = "changed by the caller"
	all, err := catalog.Datasets()
	must(t, err)
	equal(t, fmt.Sprint(len(all), " ", all[0].Latest), "6 2.0.0")
	equal(t, len(fake.Calls()), 1)
}

func TestACatalogFollowsChanges(t *testing.T) {
	fake, client := fakeWith(t, ampgateway.Options{})
	stream := fake.Open("WatchDatasets", batch("eu us", dataset("us", "acme/gas", hashA)))
	heard := make(chan string, 1)
	catalog := startCatalog(t, client, nil, ampgateway.CatalogOptions{OnChange: func(change *v1.DatasetChange) error {
		heard <- fmt.Sprint(change.Dataset.Name, " ", change.Deleted)
		return nil
	}})
	equal(t, <-heard, "gas false")
	for _, step := range []struct {
		response               *v1.WatchDatasetsResponse
		heard, reference, want string
	}{
		{batch("eu us", dataset("eu", "acme/eth", hashA)), "eth false", "acme/eth", "eu 1.0.0 a"},
		{batch("eu us", dataset("eu", "acme/eth", hashB)), "eth false", "acme/eth@" + hashA, "NOT_IN_CATALOG"},
		{batch("eu us", deleted(dataset("eu", "acme/eth", hashB))), "eth true", "acme/eth", "DATASET_NOT_FOUND"},
		{batch("eu"), "gas true", "acme/gas", "DATASET_NOT_FOUND"},
	} {
		stream.Send(step.response)
		equal(t, <-heard, step.heard)
		equal(t, answer(catalog, step.reference, ""), step.want)
	}
}

func TestACatalogAnswersThroughAnOutageAndSaysHowOldItIs(t *testing.T) {
	fake, client := fakeWith(t, ampgateway.Options{})
	outage := behind(batch("us eu", dataset("eu", "acme/eth", hashA)))
	outage.Controllers[0].Outage = &v1.ControllerOutage{}
	first, second := fake.Open("WatchDatasets", outage), fake.Open("WatchDatasets")
	retries := make(chan string, 1)
	catalog := startCatalog(t, client, nil, ampgateway.CatalogOptions{OnRetry: func(cause *ampgateway.Error, _ time.Duration) { retries <- cause.Reason }})
	equal(t, []bool{catalog.IsCurrent("eu"), catalog.IsCurrent("us"), catalog.IsCurrent("")}, []bool{true, false, false})
	equal(t, catalog.Age(""), ampgateway.NeverCurrent)
	equal(t, answer(catalog, "acme/gas", ""), "CATALOG_NOT_CURRENT")
	equal(t, answer(catalog, "acme/gas", "eu"), "DATASET_NOT_FOUND")

	cut := time.Now()
	first.End(drained)
	equal(t, <-retries, "DRAINING")
	least := time.Since(cut)
	if age := catalog.Age("eu"); catalog.IsCurrent("eu") || age < least || age == ampgateway.NeverCurrent {
		t.Errorf("current %v, age %v", catalog.IsCurrent("eu"), age)
	}
	equal(t, answer(catalog, "acme/eth", ""), "eu 1.0.0 a")

	resumed := time.Now()
	second.Send(batch("us eu"))
	await(t, "it is current", func() bool { return catalog.IsCurrent("") })
	equal(t, catalog.Age("") <= time.Since(resumed), true)
}

func TestACatalogKeepsItsDatasetsUntilANewSnapshotIsWhole(t *testing.T) {
	fake, client := fakeWith(t, ampgateway.Options{})
	fake.Fail("WatchDatasets", drained, batch("eu", dataset("eu", "acme/eth", hashA), dataset("eu", "acme/gas", hashA)))
	fake.Fail("WatchDatasets", &ampgateway.Error{Code: codes.ResourceExhausted, Reason: "REQUEST_TOO_LARGE"})
	stream := fake.Open("WatchDatasets", behind(batch("eu", dataset("eu", "acme/eth", hashB))))
	catalog := startCatalog(t, client, nil, ampgateway.CatalogOptions{})
	awaitAnswer(t, catalog, "acme/eth", "eu 1.0.0 b")
	equal(t, answer(catalog, "acme/gas", ""), "eu 1.0.0 a")
	stream.Send(batch("eu"))
	awaitAnswer(t, catalog, "acme/gas", "DATASET_NOT_FOUND")
	equal(t, answer(catalog, "acme/eth", ""), "eu 1.0.0 b")
}

func TestAnEndedCatalogFailsItsLookupsAndLeavesNoGoroutine(t *testing.T) {
	for _, how := range []string{"catalog", "client", "gateway", "OnChange"} {
		fake, client := fakeWith(t, ampgateway.Options{})
		stream := fake.Open("WatchDatasets", batch("eu"))
		catalog := startCatalog(t, client, nil, ampgateway.CatalogOptions{OnChange: func(*v1.DatasetChange) error { return &ampgateway.Error{Reason: "MINE"} }})
		want := "CATALOG_CLOSED"
		switch how {
		case "catalog":
			catalog.Close()
		case "client":
			client.Close()
		case "gateway":
			want = "FORBIDDEN"
			stream.End(&ampgateway.Error{Code: codes.PermissionDenied, Reason: want})
		case "OnChange":
			want = "MINE"
			stream.Send(batch("eu", dataset("eu", "acme/eth", hashA)))
		}
		awaitAnswer(t, catalog, "acme/eth", want)
		equal(t, catalog.IsCurrent(""), false)
		await(t, "both ends of the stream are gone", func() bool { return !isRunning("(*Catalog).run") && !isRunning("(*Stream).play") })
	}
}

func TestACatalogThatCannotStartSaysWhy(t *testing.T) {
	fake, client := fakeWith(t, ampgateway.Options{})
	fake.Fail("WatchDatasets", &ampgateway.Error{Code: codes.PermissionDenied, Reason: "FORBIDDEN"})
	failsWith(t, errorOf(client.Catalog(ctx, nil, ampgateway.CatalogOptions{})), "FORBIDDEN")

	fake.Fail("WatchDatasets", &ampgateway.Error{Code: codes.Unavailable, Message: "no upstream"})
	ctx, cancel := context.WithCancel(ctx)
	_, err := client.Catalog(ctx, nil, ampgateway.CatalogOptions{OnRetry: func(*ampgateway.Error, time.Duration) { cancel() }})
	if !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "no upstream") {
		t.Error(err)
	}
	await(t, "its goroutine ends", func() bool { return !isRunning("(*Catalog).run") })
}
