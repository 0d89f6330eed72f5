// Package httppolicy decides where a remote server's credentials may travel:
// to the configured origin and nowhere else, however a request is redirected.
package httppolicy

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const maxRedirects = 5

// A RefusedError reports a redirect or an endpoint that is not followed.
type RefusedError struct {
	Reason string
	// Target is where the server pointed, without its query.
	Target string
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("refused to go on to %s: %s", e.Target, e.Reason)
}

func refuse(target *url.URL, reason string) error {
	return &RefusedError{Reason: reason, Target: target.Scheme + "://" + target.Host + target.EscapedPath()}
}

// NewClient returns a client for the server at origin, with a connection pool of
// its own. It adds headers to each request for that origin, where the request
// has not set them itself.
func NewClient(origin *url.URL, headers map[string]string, userAgent string) *http.Client {
	base := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{KeepAlive: 30 * time.Second}).DialContext,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     90 * time.Second,
	}
	return &http.Client{
		Transport:     &transport{Transport: base, origin: origin, headers: headers, userAgent: userAgent},
		CheckRedirect: checkRedirect,
	}
}

func checkRedirect(req *http.Request, via []*http.Request) error {
	req.Header.Del("Referer") // It would carry a token in the first URL's query.
	switch {
	case len(via) > maxRedirects:
		return refuse(req.URL, fmt.Sprintf("more than %d redirects", maxRedirects))
	case req.Method != via[0].Method:
		return refuse(req.URL, fmt.Sprintf("the redirect would turn a %s into a %s", via[0].Method, req.Method))
	case via[len(via)-1].URL.Scheme == "https" && req.URL.Scheme != "https":
		return refuse(req.URL, "it leads from https to http")
	}
	return nil
}

type transport struct {
	*http.Transport
	origin    *url.URL
	headers   map[string]string
	userAgent string
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if t.origin.Scheme == "https" && req.URL.Scheme != "https" {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, refuse(req.URL, "it leads from https to http")
	}
	// A copy, so that a redirect starts again from the caller's headers alone.
	req = req.Clone(req.Context())
	if SameOrigin(req.URL, t.origin) {
		for name, value := range t.headers {
			if strings.EqualFold(name, "Host") {
				req.Host = value
			} else if req.Header.Get(name) == "" && !isProtocolHeader(name) {
				req.Header.Set(name, value)
			}
		}
	} else {
		req.Header.Del("Authorization")
	}
	req.Header.Set("User-Agent", cmp.Or(req.Header.Get("User-Agent"), t.userAgent))
	return t.Transport.RoundTrip(req)
}

// isProtocolHeader reports whether the protocol owns a header, even by leaving it out.
func isProtocolHeader(name string) bool {
	switch name = strings.ToLower(name); name {
	case "accept", "accept-encoding", "content-type", "content-length", "last-event-id",
		"mcp-protocol-version", "mcp-session-id", "mcp-method", "mcp-name":
		return true
	}
	return strings.HasPrefix(name, "mcp-param-")
}

// IsLoopback reports whether a host name or address stays on this machine.
func IsLoopback(host string) bool {
	host = strings.ToLower(host)
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || net.ParseIP(host).IsLoopback()
}

// SameOrigin reports whether two URLs share scheme, host and port.
func SameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}

func port(u *url.URL) string {
	if u.Scheme == "https" {
		return cmp.Or(u.Port(), "443")
	}
	return cmp.Or(u.Port(), "80")
}
