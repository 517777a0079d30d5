package connect

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"

	"example.com/allot/internal/wholefile"
)

// tokenPath is where this user keeps the token of the embedded broker at an address.
func tokenPath(address netip.AddrPort) (string, error) {
	state, err := wholefile.StateHome()
	if err != nil {
		return "", fmt.Errorf("there is no folder for tokens: %w", err)
	}
	return filepath.Join(state, "allot-tokens", address.String()), nil
}

// SaveToken lets this user's clients log in to the embedded broker at an address without being told how.
func SaveToken(address netip.AddrPort, token string) error {
	path, err := tokenPath(address)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return wholefile.Write(path, []byte(token+"\n"))
}

// ForgetToken removes what SaveToken saved, if anything.
func ForgetToken(address netip.AddrPort) error {
	path := savedToken(address)
	if path == "" {
		return nil
	}
	return os.Remove(path)
}

// savedToken returns the file of the token for an address, or "" if this user has none.
func savedToken(address netip.AddrPort) string {
	path, err := tokenPath(address)
	if err != nil {
		return ""
	}
	// A home that is closed to this user, as after su, holds no token of theirs.
	_, err = os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return ""
	}
	return path
}

// findToken returns the file of the token for a host and port, however the host is spelt, or "".
func findToken(ctx context.Context, host string, port uint16) string {
	// If the name is unknown, the dial that follows says so.
	ips, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	for i, ip := range ips {
		ips[i] = ip.Unmap()
		if ips[i].IsUnspecified() {
			ips[i] = netip.AddrFrom4([4]byte{127, 0, 0, 1})
		}
	}
	// This puts IPv4 first, since that is what `--listen localhost:PORT` means.
	slices.SortFunc(ips, netip.Addr.Compare)
	for _, ip := range ips {
		path := savedToken(netip.AddrPortFrom(ip, port))
		if path != "" {
			return path
		}
	}
	return ""
}
