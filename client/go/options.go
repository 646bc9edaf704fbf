package ampgateway

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
)

// Options are for [Connect]. The zero value is plaintext with no token.
//
// Token files are read again for each call, and TLS files for each connection. While a file is
// missing or invalid, its last value stays.
type Options struct {
	// Token or TokenFile identifies you to the gateway.
	Token, TokenFile string
	// TokenProvider gives the token in their place. It is called for each attempt, with that call's
	// context and from many goroutines, so it should cache. If it fails, nothing is sent, and the
	// error has the reason TOKEN_UNAVAILABLE.
	TokenProvider func(context.Context) (string, error)
	// AmpTokens and AmpTokenFiles hold your own tokens for Amp, by controller.
	AmpTokens, AmpTokenFiles map[string]string
	// TokenRenewalTimeout is how long a watch, wait or apply waits for a file or TokenProvider to
	// replace a token that is refused. Zero means 2 minutes, and a negative value not at all.
	TokenRenewalTimeout time.Duration

	// Metadata is sent with every call. For the same key, the outgoing metadata of a call's context
	// replaces it. Neither may have authorization, amp-token-* or grpc-*.
	Metadata map[string]string
	// DialOptions, such as interceptors, apply to every connection, after the client's own.
	// Add none that retries: it could repeat a write.
	DialOptions []grpc.DialOption

	// TLS is implied by CAFile, CertificateFile or ServerName, and by a token for another machine.
	TLS bool
	// Plaintext allows tokens to leave this machine without TLS, as a service mesh needs.
	Plaintext bool
	// CAFile replaces the system's authorities.
	CAFile string
	// CertificateFile and KeyFile are your client certificate.
	CertificateFile, KeyFile string
	// ServerName is expected in the gateway's certificate, in place of the target's host.
	ServerName string

	// HeartbeatTimeout is the silence after which a stream counts as broken. Zero means 45 s.
	HeartbeatTimeout time.Duration
	// OnRetry hears why a watch, wait or apply will reconnect. Nil means a warning through [log/slog].
	OnRetry func(cause *Error, delay time.Duration)
}

const (
	maxFileBytes  = 1 << 20
	byteOrderMark = "\uFEFF"
)

var (
	tokenPattern   = regexp.MustCompile(`^[!-~]+$`)
	controllerName = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)
)

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("the file %s is larger than 1 MiB", path)
	}
	return bytes.TrimPrefix(data, []byte(byteOrderMark)), err
}

// reloading parses the files now, and again on each use.
func reloading[T any](parse func(files [][]byte) (T, error), paths ...string) (func() T, error) {
	for i, path := range paths {
		var err error
		if paths[i], err = filepath.Abs(path); err != nil {
			return nil, err
		}
	}
	load := func() (value T, err error) {
		files := make([][]byte, len(paths))
		for i, path := range paths {
			if files[i], err = readFile(path); err != nil {
				return value, err
			}
		}
		if value, err = parse(files); err != nil {
			err = fmt.Errorf("%s: %w", strings.Join(paths, " and "), err)
		}
		return value, err
	}
	last, err := load()
	var mu sync.Mutex
	return func() T {
		mu.Lock()
		defer mu.Unlock()
		for _, path := range paths {
			// A pipe can be read only once.
			if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
				return last
			}
		}
		if value, err := load(); err == nil {
			last = value
		}
		return last
	}, err
}

// No error repeats the token.
func cleanToken(text string) (string, error) {
	token := strings.TrimSpace(strings.TrimPrefix(text, byteOrderMark))
	if token == "" {
		return "", errors.New("the token is empty")
	}
	if !tokenPattern.MatchString(token) {
		return "", errors.New(`the token must be one word of printable ASCII, without "Bearer"`)
	}
	return token, nil
}

// tokenSources gives each token's source, by its metadata key.
func (o *Options) tokenSources() (map[string]func() string, error) {
	sources := map[string]func() string{}
	add := func(key, value string, isFile bool) (err error) {
		if sources[key] != nil {
			return fmt.Errorf("two tokens are given for %s", key)
		}
		if isFile {
			sources[key], err = reloading(func(files [][]byte) (string, error) { return cleanToken(string(files[0])) }, value)
			return err
		}
		token, err := cleanToken(value)
		if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		sources[key] = func() string { return token }
		return nil
	}
	var errs []error
	if o.Token != "" {
		errs = append(errs, add("authorization", o.Token, false))
	}
	if o.TokenFile != "" {
		errs = append(errs, add("authorization", o.TokenFile, true))
	}
	for isFile, tokens := range map[bool]map[string]string{false: o.AmpTokens, true: o.AmpTokenFiles} {
		for controller, value := range tokens {
			if !controllerName.MatchString(controller) {
				return nil, errors.New("an Amp token's controller must be a name of letters, digits, -, _ and dots")
			}
			errs = append(errs, add("amp-token-"+strings.ToLower(controller), value, isFile))
		}
	}
	return sources, errors.Join(errs...)
}

func (o *Options) headers() (*headers, error) {
	if o.TokenProvider != nil && (o.Token != "" || o.TokenFile != "") {
		return nil, errors.New("TokenProvider excludes Token and TokenFile")
	}
	tokens, err := o.tokenSources()
	h := &headers{fixed: metadata.New(o.Metadata), tokens: tokens, provider: o.TokenProvider}
	return h, errors.Join(err, checkMetadata(h.fixed))
}

func (o *Options) renewalTimeout() time.Duration {
	if o.TokenProvider == nil && o.TokenFile == "" && len(o.AmpTokenFiles) == 0 {
		return 0
	}
	return max(0, cmp.Or(o.TokenRenewalTimeout, 2*time.Minute))
}

func isOnThisMachine(target string) bool {
	host, _, _ := net.SplitHostPort(target)
	address, _ := netip.ParseAddr(host)
	return address.IsLoopback() || host == "localhost" || strings.HasPrefix(target, "unix:")
}

// credentialSource gives what each new connection uses.
func (o *Options) credentialSource(target string, hasTokens bool) (func() credentials.TransportCredentials, error) {
	if (o.CertificateFile == "") != (o.KeyFile == "") {
		return nil, errors.New("CertificateFile and KeyFile must be given together")
	}
	asked := o.TLS || o.CAFile != "" || o.CertificateFile != "" || o.ServerName != ""
	if asked && o.Plaintext {
		return nil, errors.New("Plaintext contradicts TLS, CAFile, CertificateFile and ServerName")
	}
	if !asked && (o.Plaintext || !hasTokens || isOnThisMachine(target)) {
		return insecure.NewCredentials, nil
	}
	var err error
	authorities := func() *x509.CertPool { return nil }
	if o.CAFile != "" {
		if authorities, err = reloading(parseAuthorities, o.CAFile); err != nil {
			return nil, err
		}
	}
	certificate := func() *tls.Certificate { return new(tls.Certificate) }
	if o.CertificateFile != "" {
		if certificate, err = reloading(parseKeyPair, o.CertificateFile, o.KeyFile); err != nil {
			return nil, err
		}
	}
	return func() credentials.TransportCredentials {
		return credentials.NewTLS(&tls.Config{
			RootCAs:              authorities(),
			ServerName:           o.ServerName,
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate(), nil },
		})
	}, nil
}

func parseAuthorities(files [][]byte) (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(files[0]) {
		return nil, errors.New("no PEM certificate")
	}
	return pool, nil
}

func parseKeyPair(files [][]byte) (*tls.Certificate, error) {
	pair, err := tls.X509KeyPair(files[0], files[1])
	return &pair, err
}
