// The Go client's driver. ../README.md has the protocol.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"reflect"
	"time"

	"google.golang.org/genproto/googleapis/rpc/code"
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
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func say(fields line) { check(json.NewEncoder(os.Stdout).Encode(fields)) }

func show(message any, token string) {
	text, err := protojson.Marshal(message.(proto.Message))
	check(err)
	say(line{"message": json.RawMessage(text), "token": token})
}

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

func run(client *ampgateway.Client) (cancelled bool, err error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	switch spec.Op {
	case "call":
		results := invoke(ctx, client)
		if err, _ = results[1].Interface().(error); err == nil {
			show(results[0].Interface(), "")
		}
	case "list":
		err = showAll(invoke(ctx, client)[0], func() string { return "" })
	case "watch":
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			cancel()
		}()
		value := invoke(ctx, client)[0]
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
	default:
		log.Fatalf("unknown op %q", spec.Op)
	}
	return cancelled, err
}

func main() {
	check(json.Unmarshal([]byte(os.Args[1]), &spec))
	client, err := ampgateway.Connect(spec.Target, ampgateway.Options{
		TokenFile:        spec.TokenFile,
		CAFile:           spec.CAFile,
		AmpTokens:        spec.AmpTokens,
		HeartbeatTimeout: time.Duration(spec.SilenceTimeoutMs) * time.Millisecond,
	})
	check(err)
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
			"code":            code.Code(failure.Code).String(),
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
