package site

import (
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// contentPolicy lets the page load only its own files, and forbids turning a string into markup or code.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// withSafeHeaders also forbids caching, since every answer is of the moment or of this version.
func withSafeHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// onlyKnownNames stops DNS rebinding, in which a web site points its own name at allot's address to read
// from it. Its requests carry that name, never an address or a name without a dot, such as localhost.
func onlyKnownNames(known []string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := strings.TrimSuffix((&url.URL{Host: r.Host}).Hostname(), ".")
		listed := slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(strings.TrimSuffix(name, "."), host) })
		if strings.Contains(host, ".") && net.ParseIP(host) == nil && !listed {
			http.Error(w, "allot does not answer to this name; add it to --http-hosts", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
