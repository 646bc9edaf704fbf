package ampgateway

import (
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
)

// connections gives calls one connection, and a new one once that is in doubt. One that a
// middlebox dropped in silence looks healthy to gRPC, and one that failed redials only slowly.
type connections struct {
	open func() (*grpc.ClientConn, error)

	mu      sync.Mutex
	current *grpc.ClientConn
	calls   map[*grpc.ClientConn]int // Nil once closed.
}

func (c *connections) acquire() (*grpc.ClientConn, *Error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.calls == nil {
		return nil, &Error{Code: codes.Canceled, Message: errClosed.Error()}
	}
	if c.current == nil {
		conn, err := c.open()
		if err != nil {
			return nil, invalid(err.Error())
		}
		c.current = conn
	}
	c.calls[c.current]++
	return c.current, nil
}

// release ends a call. A replaced connection is closed when its last call ends.
func (c *connections) release(conn *grpc.ClientConn, failure *Error) {
	c.mu.Lock()
	if c.calls == nil {
		c.mu.Unlock()
		return
	}
	if conn == c.current && failure != nil && failure.unanswered() && failure.Code != codes.Canceled {
		c.current = nil
	}
	c.calls[conn]--
	unused := c.calls[conn] == 0 && conn != c.current
	if unused {
		delete(c.calls, conn)
	}
	c.mu.Unlock()
	if unused {
		conn.Close()
	}
}

func (c *connections) close() {
	c.mu.Lock()
	open := c.calls
	c.calls = nil
	c.mu.Unlock()
	for conn := range open {
		conn.Close()
	}
}
