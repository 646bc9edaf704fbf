// Deployer registers a dataset, deploys it, and follows its job until it settles.
// docs/other-languages.md says how to generate the stubs and run it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/local"
	"google.golang.org/grpc/status"

	v1 "example.com/deployer/gen/amp/gateway/v1"
)

var (
	gateway          = flag.String("gateway", "127.0.0.1:1620", "the gateway's HOST:PORT")
	controller       = flag.String("controller", "", "needed when there are several")
	dataset          = flag.String("dataset", "acme/eth@1.0.0", "namespace/name@version")
	manifest         = flag.String("manifest", "../manifests/eth.json", "the dataset's manifest")
	endBlock         = flag.Uint64("end-block", 1000, "the last block to sync")
	serviceConfig    = flag.String("service-config", "../../proto/service_config.json", "what gRPC retries")
	heartbeatTimeout = flag.Duration("heartbeat-timeout", 45*time.Second, "the silence that breaks a stream")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	if err := run(context.Background()); err != nil {
		if info := errorInfo(err); info != nil {
			log.Printf("reason=%s domain=%s controller=%s", info.Reason, info.Domain, info.Metadata["controller"])
		}
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	deployed, err := registerAndDeploy(ctx)
	if err != nil {
		return err
	}
	if deployed.SyncJob == nil {
		return errors.New("deployed, but its job was not found: follow the dataset with WatchSync")
	}
	// The deploy's token leaves out the events of earlier runs.
	request := &v1.WatchJobRequest{Job: deployed.SyncJob, ResumeToken: deployed.ResumeToken}
	var job *v1.Job
	err = watchJob(ctx, request, func(response *v1.WatchJobResponse) {
		report(response)
		if response.Job != nil {
			job = response.Job
		}
	})
	if err != nil {
		return err
	}
	// A stream that ends OK means settled, which is not always success.
	if job.GetStatus() != v1.JobStatus_JOB_STATUS_COMPLETED {
		return fmt.Errorf("the job ended %s %s", job.GetStatusText(), job.GetError().GetSummary())
	}
	fmt.Println("completed")
	return nil
}

func registerAndDeploy(ctx context.Context) (*v1.DeployDatasetResponse, error) {
	text, err := os.ReadFile(*manifest)
	if err != nil {
		return nil, err
	}
	conn, err := connect()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	datasets := v1.NewDatasetServiceClient(conn)
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()

	_, err = datasets.RegisterDataset(ctx, &v1.RegisterDatasetRequest{
		Dataset:    *dataset,
		Controller: *controller,
		Manifest:   &v1.RegisterDatasetRequest_ManifestJson{ManifestJson: string(text)},
	})
	if err != nil {
		return nil, err
	}
	for {
		deployed, err := datasets.DeployDataset(ctx, &v1.DeployDatasetRequest{
			Dataset:    *dataset,
			Controller: *controller,
			End:        &v1.DeployDatasetRequest_EndBlock{EndBlock: *endBlock},
		})
		// Branch on the reason, never on the message.
		if errorInfo(err).GetReason() != "NO_LIVE_WORKER" {
			return deployed, err
		}
		log.Print("waiting for a worker")
		time.Sleep(time.Second)
	}
}

func connect() (*grpc.ClientConn, error) {
	config, err := os.ReadFile(*serviceConfig)
	if err != nil {
		return nil, err
	}
	// Plaintext, to this machine only: elsewhere use credentials.NewTLS.
	// Since gRPC 1.63, grpc.NewClient takes the same arguments.
	return grpc.Dial(*gateway,
		grpc.WithTransportCredentials(local.NewCredentials()),
		grpc.WithDefaultServiceConfig(string(config)))
}

// errorInfo is nil for an error that did not come from the gateway, such as a broken connection.
func errorInfo(err error) *errdetails.ErrorInfo {
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok {
			return info
		}
	}
	return nil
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
