package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"syscall"
	"time"

	ampgateway "amp-gateway"
	v1 "amp-gateway/gen/amp/gateway/v1"
)

// answerLookups is the op "catalog".
func answerLookups(ctx context.Context, client *ampgateway.Client) error {
	catalog, err := client.Catalog(ctx, parse(spec.Request, &v1.WatchDatasetsRequest{}), ampgateway.CatalogOptions{
		OnChange: func(change *v1.DatasetChange) error {
			say(line{"change": toJSON(change)})
			return nil
		},
	})
	if err != nil {
		return err
	}
	defer catalog.Close()
	say(line{"ready": true})
	for input := json.NewDecoder(os.Stdin); input.More(); {
		var question struct{ Reference, Controller string }
		check(input.Decode(&question))
		found, err := catalog.Resolve(question.Reference, question.Controller)
		answer := line{"controller": found.Controller, "dataset": found.Dataset, "version": found.Version, "manifest_hash": found.ManifestHash}
		if err != nil {
			answer = line{"code": codeName(err), "reason": ampgateway.Reason(err)}
		}
		reply := line{"answer": answer, "current": catalog.IsCurrent(question.Controller), "age_ms": nil}
		if age := catalog.Age(question.Controller); age != ampgateway.NeverCurrent {
			reply["age_ms"] = age.Milliseconds()
		}
		say(reply)
	}
	return nil
}

func timeLookups(ctx context.Context, client *ampgateway.Client) error {
	catalog, err := client.Catalog(ctx, parse(spec.Request, &v1.WatchDatasetsRequest{}), ampgateway.CatalogOptions{})
	if err != nil {
		return err
	}
	defer catalog.Close()
	local, err := measure(spec.References, 1000, func(reference string) error {
		_, err := catalog.Resolve(reference, "")
		return err
	})
	if err != nil {
		return err
	}
	remote, err := measure(spec.URLs, 1, getJSON)
	if err != nil {
		return err
	}
	say(line{"message": line{"catalog": local, "http": remote}})
	return nil
}

// measure reads the clock once for each batch.
func measure(keys []string, batch int, lookUp func(string) error) (line, error) {
	lookups, before := 0, cpuSeconds()
	for start := time.Now(); time.Since(start).Seconds() < spec.Seconds; {
		for range batch {
			if err := lookUp(keys[lookups%len(keys)]); err != nil {
				return nil, err
			}
			lookups++
		}
	}
	return line{"lookups": lookups, "cpu_seconds": cpuSeconds() - before}, nil
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

func getJSON(url string) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, new(any))
}
