// The Go client's driver. ../README.md has the protocol.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"reflect"
	"time"

	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	ampgateway "amp-gateway"
	v1 "amp-gateway/gen/amp/gateway/v1"
)

type line map[string]any

var spec struct {
	Target, Op, Method string
	Request, Wait      json.RawMessage
	TokenFile          string            `json:"token_file"`
	CAFile             string            `json:"ca_file"`
	AmpTokens          map[string]string `json:"amp_tokens"`
	SilenceTimeoutMs   int64             `json:"silence_timeout_ms"`

	Metadata              map[string]string
	CallMetadata          map[string]string `json:"call_metadata"`
	TokenProviderFile     string            `json:"token_provider_file"`
	TokenRenewalTimeoutMs int64             `json:"token_renewal_timeout_ms"`
	LogRetries            bool              `json:"log_retries"`

	Count, Concurrency int
	References, URLs   []string
	Seconds            float64
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// One write for each line, so the lines of two goroutines do not mix.
func say(fields line) { check(json.NewEncoder(os.Stdout).Encode(fields)) }

func toJSON(message proto.Message) json.RawMessage {
	text, err := protojson.Marshal(message)
	check(err)
	return text
}

func show(message any, token string) {
	say(line{"message": toJSON(message.(proto.Message)), "token": token})
}

func codeName(err error) string { return code.Code(status.Code(err)).String() }

func reasonOrCode(err error) string { return cmp.Or(ampgateway.Reason(err), codeName(err)) }

func parse[M proto.Message](text json.RawMessage, message M) M {
	if text != nil {
		check(protojson.Unmarshal(text, message))
	}
	return message
}

// invoke calls the client's method of the spec's name.
func invoke(ctx context.Context, client *ampgateway.Client) []reflect.Value {
	method := reflect.ValueOf(client).MethodByName(spec.Method)
	request := reflect.New(method.Type().In(1).Elem())
	parse(spec.Request, request.Interface().(proto.Message))
	return method.Call([]reflect.Value{reflect.ValueOf(ctx), request})
}

func showAll(iterator reflect.Value, token func() string) error {
	for message, err := range iterator.Seq2() {
		if !err.IsNil() {
			return err.Interface().(error)
		}
		show(message.Interface(), token())
	}
	return nil
}

func untilEndOfInput(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		cancel()
	}()
	return ctx
}

func callMany(ctx context.Context, client *ampgateway.Client) {
	outcomes, slots := make(chan error, spec.Count), make(chan struct{}, max(1, spec.Concurrency))
	for range spec.Count {
		slots <- struct{}{}
		go func() {
			err, _ := invoke(ctx, client)[1].Interface().(error)
			outcomes <- err
			<-slots
		}()
	}
	ok, failures := 0, map[string]int{}
	for range spec.Count {
		if err := <-outcomes; err != nil {
			failures[reasonOrCode(err)]++
		} else {
			ok++
		}
	}
	say(line{"message": line{"ok": ok, "failures": failures}})
}

func watchAndRead(ctx context.Context, client *ampgateway.Client) (cancelled bool, err error) {
	watch := client.WatchDatasets(untilEndOfInput(ctx), parse(spec.Request, &v1.WatchDatasetsRequest{}))
	for response, err := range watch.All() {
		if err != nil {
			return false, err
		}
		for _, change := range response.Changes {
			if change.Deleted {
				continue
			}
			name := change.Dataset.Namespace + "/" + change.Dataset.Name
			read, err := client.GetDataset(ctx, &v1.GetDatasetRequest{Dataset: name, Controller: change.Dataset.Controller})
			if err != nil {
				return false, err
			}
			say(line{"message": line{"dataset": name, "told": change.Dataset.LatestHash, "read": read.GetDataset().GetManifestHash()}})
		}
	}
	return watch.Cancelled(), nil
}

func run(client *ampgateway.Client) (cancelled bool, err error) {
	ctx := metadata.NewOutgoingContext(context.Background(), metadata.New(spec.CallMetadata))
	switch spec.Op {
	case "call":
		results := invoke(ctx, client)
		if err, _ = results[1].Interface().(error); err == nil {
			show(results[0].Interface(), "")
		}
	case "list":
		err = showAll(invoke(ctx, client)[0], func() string { return "" })
	case "watch":
		value := invoke(untilEndOfInput(ctx), client)[0]
		watch := value.Interface().(interface {
			ResumeToken() string
			Cancelled() bool
		})
		err = showAll(value.MethodByName("All").Call(nil)[0], watch.ResumeToken)
		cancelled = watch.Cancelled()
	case "deploy_and_wait":
		var result *v1.WaitSyncResponse
		result, err = client.DeployAndWait(ctx, parse(spec.Request, &v1.DeployDatasetRequest{}), parse(spec.Wait, &v1.WaitSyncRequest{}))
		if err == nil {
			show(result, "")
		}
	case "apply_project":
		_, err = client.ApplyProject(ctx, parse(spec.Request, &v1.ApplyProjectRequest{}), func(response *v1.ApplyProjectResponse) { show(response, "") })
	case "calls":
		callMany(ctx, client)
	case "watch_and_read":
		return watchAndRead(ctx, client)
	case "catalog":
		err = answerLookups(ctx, client)
	case "time_lookups":
		err = timeLookups(ctx, client)
	default:
		log.Fatalf("unknown op %q", spec.Op)
	}
	return cancelled, err
}

func options() ampgateway.Options {
	options := ampgateway.Options{
		TokenFile:           spec.TokenFile,
		CAFile:              spec.CAFile,
		AmpTokens:           spec.AmpTokens,
		Metadata:            spec.Metadata,
		HeartbeatTimeout:    time.Duration(spec.SilenceTimeoutMs) * time.Millisecond,
		TokenRenewalTimeout: time.Duration(spec.TokenRenewalTimeoutMs) * time.Millisecond,
	}
	if spec.TokenProviderFile != "" {
		options.TokenProvider = func(context.Context) (string, error) {
			token, err := os.ReadFile(spec.TokenProviderFile)
			return string(token), err
		}
	}
	if spec.LogRetries {
		options.OnRetry = func(cause *ampgateway.Error, _ time.Duration) { say(line{"retry": reasonOrCode(cause)}) }
	}
	return options
}

func main() {
	check(json.Unmarshal([]byte(os.Args[1]), &spec))
	client, err := ampgateway.Connect(spec.Target, options())
	if err != nil {
		log.Print(err)
		say(line{"end": "error", "code": "INVALID_ARGUMENT"})
		return
	}
	defer client.Close()

	var incomplete *ampgateway.IncompleteListError
	var unknown *ampgateway.OutcomeUnknownError
	var failure *ampgateway.Error
	switch cancelled, err := run(client); {
	case errors.As(err, &incomplete):
		var names []string
		for _, each := range incomplete.Unreachable {
			names = append(names, each.Controller)
		}
		say(line{"end": "ok", "unreachable": names})
	case errors.As(err, &failure):
		say(line{
			"end":             "error",
			"code":            codeName(failure),
			"reason":          failure.Reason,
			"controller":      failure.Controller,
			"retry_delay_ms":  failure.RetryDelay.Milliseconds(),
			"outcome_unknown": errors.As(err, &unknown),
		})
	case err != nil:
		log.Fatal(err)
	case cancelled:
		say(line{"end": "cancelled"})
	default:
		say(line{"end": "ok"})
	}
}
