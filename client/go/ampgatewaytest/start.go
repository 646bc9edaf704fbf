package ampgatewaytest

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	ampgateway "amp-gateway"
)

const (
	startTimeout   = 30 * time.Second
	maxOutputBytes = 64 << 10
)

// The character after the port shows that all of its digits have come.
var listening = regexp.MustCompile(`listening on ([^\s"]+:\d+)[\s"]`)

// Options are for [Start].
type Options struct {
	// SimFlags and GatewayFlags are added to each program's command line. One that Start would pass
	// itself, such as --poll-interval, replaces that.
	SimFlags, GatewayFlags []string
	// Client is for [Gateway.Client].
	Client ampgateway.Options
}

// Gateway is a running amp-gateway, whose controller "default" is an amp-sim.
type Gateway struct {
	// Client is connected to Address.
	Client *ampgateway.Client
	// Address is the gateway's HOST:PORT.
	Address string
	// SimURL is the simulator's. The routes under /_sim/ steer it.
	SimURL string
}

// Start runs amp-sim and amp-gateway on free ports until the test ends. It finds them in the folder
// AMPGW_BIN_DIR if that is set, and otherwise on PATH. The test fails if either does not start.
func Start(t testing.TB, options Options) *Gateway {
	t.Helper()
	simURL := "http://" + startProgram(t, "amp-sim", withDefaults(options.SimFlags, "--listen=127.0.0.1:0"))
	flags := withDefaults(options.GatewayFlags, "--listen=127.0.0.1:0", "--log-format=json", "--poll-interval=50ms", "--progress-interval=50ms")
	address := startProgram(t, "amp-gateway", append(flags, "--controller", "default="+simURL))
	return &Gateway{Client: connect(t, address, options.Client), Address: address, SimURL: simURL}
}

// The programs refuse a flag that is given twice.
func withDefaults(flags []string, defaults ...string) []string {
	name := func(flag string) string {
		name, _, _ := strings.Cut(flag, "=")
		return name
	}
	for _, flag := range flags {
		defaults = slices.DeleteFunc(defaults, func(each string) bool { return name(each) == name(flag) })
	}
	return append(defaults, flags...)
}

// startProgram gives the address on which the program says that it listens.
func startProgram(t testing.TB, name string, flags []string) string {
	t.Helper()
	program := name
	if folder := os.Getenv("AMPGW_BIN_DIR"); folder != "" {
		// Join would turn "./name" into a name to look for on PATH.
		program = folder + string(filepath.Separator) + name
	}
	log := &output{address: make(chan string, 1)}
	command := exec.Command(program, flags...)
	command.Stdout, command.Stderr = log, log
	// A wrapper's child may hold the pipe open.
	command.WaitDelay = time.Second
	if err := command.Start(); err != nil {
		t.Fatalf("cannot run %s: put it on PATH, or set AMPGW_BIN_DIR to its folder: %v", name, err)
	}
	exited := make(chan struct{})
	go func() {
		_ = command.Wait()
		close(exited)
	}()
	t.Cleanup(func() {
		_ = command.Process.Kill()
		<-exited
	})
	select {
	case address := <-log.address:
		return address
	case <-exited:
		t.Fatalf("%s did not start (%v):\n%s", name, command.ProcessState, log)
	case <-time.After(startTimeout):
		t.Fatalf("%s did not listen within %v:\n%s", name, startTimeout, log)
	}
	return ""
}

// output keeps what a program prints until it listens, and discards the rest.
type output struct {
	address chan string

	mu      sync.Mutex
	text    []byte
	listens bool
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.listens {
		o.text = append(o.text[max(0, len(o.text)-maxOutputBytes):], data...)
		if found := listening.FindSubmatch(o.text); found != nil {
			o.listens = true
			o.address <- string(found[1])
		}
	}
	return len(data), nil
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return string(o.text)
}
