package ampgateway_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	ampgateway "amp-gateway"
	v1 "amp-gateway/gen/amp/gateway/v1"
)

// Of HTTP/2.
const (
	prefaceBytes = 24

	frameHeaders  = 1
	frameReset    = 3
	frameSettings = 4
	frameGoAway   = 7

	errorInternal = 2
	errorRefused  = 7
)

func writeFrame(conn net.Conn, kind byte, stream uint32, payload ...uint32) {
	var frame bytes.Buffer
	frame.Write([]byte{0, 0, byte(4 * len(payload)), kind, 0})
	_ = binary.Write(&frame, binary.BigEndian, append([]uint32{stream}, payload...))
	_, _ = conn.Write(frame.Bytes())
}

// proxy speaks just enough HTTP/2 to turn each stream away.
type proxy struct {
	net.Listener
	turnAway func(p *proxy, conn net.Conn, stream uint32)
	streams  atomic.Int32
}

func (p *proxy) accept() {
	for conn, err := p.Accept(); err == nil; conn, err = p.Accept() {
		go p.serve(conn)
	}
}

func (p *proxy) serve(conn net.Conn) {
	defer conn.Close()
	writeFrame(conn, frameSettings, 0)
	var header [9]byte
	for skip := int64(prefaceBytes); ; skip = int64(binary.BigEndian.Uint32(header[:]) >> 8) {
		if errorOf(io.CopyN(io.Discard, conn, skip)) != nil || errorOf(io.ReadFull(conn, header[:])) != nil {
			return
		}
		if header[3] == frameHeaders {
			p.streams.Add(1)
			p.turnAway(p, conn, binary.BigEndian.Uint32(header[5:]))
		}
	}
}

// The client knows a refusal by gRPC's wording, so this also runs on the newest gRPC.
func TestAWriteIsRepeatedOnlyIfItWasNotProcessed(t *testing.T) {
	for name, test := range map[string]struct {
		turnAway func(*proxy, net.Conn, uint32)
		streams  int32
		reason   string
	}{
		"refused": {func(_ *proxy, conn net.Conn, stream uint32) {
			writeFrame(conn, frameReset, stream, errorRefused)
		}, 4, "GATEWAY_UNREACHABLE"},
		"above a GOAWAY": {func(_ *proxy, conn net.Conn, _ uint32) {
			writeFrame(conn, frameGoAway, 0, 0, 0)
		}, 4, "GATEWAY_UNREACHABLE"},
		"above the GOAWAY of a proxy that stops": {func(p *proxy, conn net.Conn, _ uint32) {
			p.Close()
			writeFrame(conn, frameGoAway, 0, 0, 0)
		}, 1, "GATEWAY_UNREACHABLE"},
		"reset": {func(_ *proxy, conn net.Conn, stream uint32) {
			writeFrame(conn, frameReset, stream, errorInternal)
		}, 1, "OUTCOME_UNKNOWN"},
		"within a GOAWAY, and then cut": {func(_ *proxy, conn net.Conn, stream uint32) {
			writeFrame(conn, frameGoAway, 0, stream, 0)
			conn.Close()
		}, 1, "OUTCOME_UNKNOWN"},
		"refused, and then cut": {func(p *proxy, conn net.Conn, stream uint32) {
			if p.streams.Load() == 1 {
				writeFrame(conn, frameReset, stream, errorRefused)
			} else {
				conn.Close()
			}
		}, 2, "OUTCOME_UNKNOWN"},
	} {
		// The larger one is past gRPC's default retry buffer, and waits for flow control.
		for _, size := range []int{1, 1 << 20} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				listener, err := net.Listen("tcp", "127.0.0.1:0")
				must(t, err)
				defer listener.Close()
				p := &proxy{Listener: listener, turnAway: test.turnAway}
				go p.accept()
				client := connect(t, listener.Addr().String(), ampgateway.Options{})
				_, err = client.DeployDataset(ctx, &v1.DeployDatasetRequest{Dataset: strings.Repeat("a", size)})
				failsWith(t, err, test.reason)
				equal(t, errors.As(err, new(*ampgateway.OutcomeUnknownError)), test.reason == "OUTCOME_UNKNOWN")
				equal(t, p.streams.Load(), test.streams)
			})
		}
	}
}
