package ampgateway

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
)

var (
	metadataKey   = regexp.MustCompile(`^[0-9a-z_.-]+$`)
	metadataValue = regexp.MustCompile(`^[ -~]*$`)
)

type noCacheKey struct{}

// NoCache makes the calls under the returned context bypass the gateway's cache.
func NoCache(ctx context.Context) context.Context {
	return context.WithValue(ctx, noCacheKey{}, true)
}

// headers makes the metadata of each attempt.
type headers struct {
	fixed    metadata.MD
	tokens   map[string]func() string
	provider func(context.Context) (string, error)

	mu sync.Mutex
	// When a WatchDatasets stream last had changes.
	lastChange time.Time
}

func (h *headers) hasToken() bool { return len(h.tokens) > 0 || h.provider != nil }

// noteChange keeps later calls from being answered with what a gateway cached before now.
func (h *headers) noteChange() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastChange = time.Now()
}

// cacheControl gives "" if any cached answer will do.
func (h *headers) cacheControl(ctx context.Context) string {
	if ctx.Value(noCacheKey{}) != nil {
		return "no-cache"
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lastChange.IsZero() {
		return ""
	}
	return fmt.Sprintf("max-age=%.3f", time.Since(h.lastChange).Truncate(time.Millisecond).Seconds())
}

// attach gives the context of one attempt.
func (h *headers) attach(ctx context.Context) (context.Context, *Error) {
	ofCall, _ := metadata.FromOutgoingContext(ctx)
	if err := checkMetadata(ofCall); err != nil {
		return nil, invalid(err.Error())
	}
	pairs := h.fixed.Copy()
	for key, values := range ofCall {
		pairs.Set(key, values...)
	}
	for key, token := range h.tokens {
		pairs.Set(key, token())
	}
	if h.provider != nil {
		token, failure := h.providedToken(ctx)
		if failure != nil {
			return nil, failure
		}
		pairs.Set("authorization", token)
	}
	if token := pairs["authorization"]; token != nil {
		token[0] = "Bearer " + token[0]
	}
	if directive := h.cacheControl(ctx); directive != "" {
		pairs.Append("cache-control", directive)
	}
	return metadata.NewOutgoingContext(ctx, pairs), nil
}

func (h *headers) providedToken(ctx context.Context) (string, *Error) {
	token, err := h.provider(ctx)
	if err == nil {
		token, err = cleanToken(token)
	}
	if err == nil {
		return token, nil
	}
	if ctx.Err() != nil && context.Cause(ctx) != errSilent {
		return "", contextError(ctx)
	}
	failure := clientError(codes.Unauthenticated, "TOKEN_UNAVAILABLE", "TokenProvider gave no token: %v", err)
	failure.cause = err
	return "", failure
}

// No error repeats a value, or a key that may be a whole header.
func checkMetadata(pairs metadata.MD) error {
	for key, values := range pairs {
		if !metadataKey.MatchString(key) {
			return errors.New("a metadata key must be a name of letters, digits, -, _ and dots")
		}
		if key == "authorization" || strings.HasPrefix(key, "amp-token-") || strings.HasPrefix(key, "grpc-") {
			return fmt.Errorf("the metadata key %s is reserved: give tokens and timeouts through Options and the context's deadline", key)
		}
		for _, value := range values {
			if !strings.HasSuffix(key, "-bin") && !metadataValue.MatchString(value) {
				return fmt.Errorf("the metadata %s must be printable ASCII", key)
			}
		}
	}
	return nil
}
