package ampgatewaytest

import (
	"context"
	"net"
	"os"
	"strings"
	"testing"
)

func needPrograms(t *testing.T) {
	if os.Getenv("AMPGW_BIN_DIR") == "" {
		t.Skip("AMPGW_BIN_DIR is not set")
	}
}

func TestTheProgramsRunUntilTheTestEnds(t *testing.T) {
	needPrograms(t)
	var gateway *Gateway
	started := t.Run("running", func(t *testing.T) {
		gateway = Start(t, Options{GatewayFlags: []string{"--poll-interval", "20ms"}})
		for _, err := range gateway.Client.ListWorkers(context.Background(), nil) {
			if err != nil {
				t.Error(err)
			}
		}
	})
	if !started {
		return
	}
	for _, address := range []string{gateway.Address, strings.TrimPrefix(gateway.SimURL, "http://")} {
		if conn, err := net.Dial("tcp", address); err == nil {
			conn.Close()
			t.Errorf("%s still listens", address)
		}
	}
}

func TestAProgramThatFailsShowsItsOutput(t *testing.T) {
	needPrograms(t)
	expectFatal(t, "--no-such-flag", func(t testing.TB) { Start(t, Options{GatewayFlags: []string{"--no-such-flag"}}) })
}

func TestAMissingProgramSaysWhereToPutIt(t *testing.T) {
	t.Setenv("AMPGW_BIN_DIR", t.TempDir())
	expectFatal(t, "set AMPGW_BIN_DIR", func(t testing.TB) { Start(t, Options{}) })
}
