// Deployer registers a dataset, deploys it, and follows its job until it settles.
// Start amp-sim and amp-gateway, then run `go run .` in this folder.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"time"

	ampgateway "amp-gateway"
	v1 "amp-gateway/gen/amp/gateway/v1"
)

var (
	address          = flag.String("gateway", "127.0.0.1:1620", "the gateway's HOST:PORT")
	controller       = flag.String("controller", "", "needed when there are several")
	dataset          = flag.String("dataset", "acme/eth@1.0.0", "namespace/name@version")
	manifest         = flag.String("manifest", "../manifests/eth.json", "the dataset's manifest")
	endBlock         = flag.Uint64("end-block", 1000, "the last block to sync")
	heartbeatTimeout = flag.Duration("heartbeat-timeout", 45*time.Second, "the silence that breaks a stream")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	if err := run(context.Background()); err != nil {
		var failure *ampgateway.Error
		if errors.As(err, &failure) {
			log.Printf("reason=%s domain=%s controller=%s", failure.Reason, failure.Domain, failure.Controller)
		}
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	gateway, err := ampgateway.Connect(*address, ampgateway.Options{
		HeartbeatTimeout: *heartbeatTimeout,
		OnRetry:          func(cause *ampgateway.Error, _ time.Duration) { log.Print("reconnecting: ", cause) },
	})
	if err != nil {
		return err
	}
	defer gateway.Close()

	deployed, err := registerAndDeploy(ctx, gateway)
	if err != nil {
		return err
	}
	if deployed.SyncJob == nil {
		return errors.New("deployed, but its job was not found: follow the dataset with WatchSync")
	}
	// The deploy's token leaves out the events of earlier runs.
	watch := gateway.WatchJob(ctx, &v1.WatchJobRequest{Job: deployed.SyncJob, ResumeToken: deployed.ResumeToken})
	var job *v1.Job
	for response, err := range watch.All() {
		if err != nil {
			return err
		}
		report(response)
		if response.Job != nil {
			job = response.Job
		}
	}
	// The stream ends when the job settles, which is not always success.
	if job.GetStatus() != v1.JobStatus_JOB_STATUS_COMPLETED {
		return fmt.Errorf("the job ended %s %s", job.GetStatusText(), job.GetError().GetSummary())
	}
	fmt.Println("completed")
	return nil
}

func registerAndDeploy(ctx context.Context, gateway *ampgateway.Client) (*v1.DeployDatasetResponse, error) {
	text, err := os.ReadFile(*manifest)
	if err != nil {
		return nil, err
	}
	_, err = gateway.RegisterDataset(ctx, &v1.RegisterDatasetRequest{
		Dataset:    *dataset,
		Controller: *controller,
		Manifest:   &v1.RegisterDatasetRequest_ManifestJson{ManifestJson: string(text)},
	})
	if err != nil {
		return nil, err
	}
	for {
		deployed, err := gateway.DeployDataset(ctx, &v1.DeployDatasetRequest{
			Dataset:    *dataset,
			Controller: *controller,
			End:        &v1.DeployDatasetRequest_EndBlock{EndBlock: *endBlock},
		})
		// Branch on the reason, never on the message.
		if ampgateway.Reason(err) != "NO_LIVE_WORKER" {
			return deployed, err
		}
		log.Print("waiting for a worker")
		time.Sleep(time.Second)
	}
}

func report(response *v1.WatchJobResponse) {
	for _, event := range response.Events {
		fmt.Printf("event %d %s\n", event.Id, event.StatusText)
	}
	for _, table := range response.GetProgress().GetTables() {
		if table.CurrentBlock != nil {
			fmt.Printf("table %s at block %d\n", table.Name, *table.CurrentBlock)
		}
	}
	if outage := response.Outage; outage != nil {
		log.Printf("controller %s does not answer: %s", outage.Controller, outage.Message)
	}
}
