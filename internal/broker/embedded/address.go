package embedded

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"example.com/allot/internal/broker"
)

// DefaultListen is where NATS clients look when they are given no address.
const DefaultListen = "127.0.0.1:4222"

// address returns where to listen, if that is allowed.
func (o Options) address() (netip.AddrPort, error) {
	listen := cmp.Or(o.Listen, DefaultListen)
	if port, ok := strings.CutPrefix(listen, "localhost:"); ok {
		listen = "127.0.0.1:" + port
	}
	if strings.HasPrefix(listen, ":") {
		listen = "0.0.0.0" + listen
	}
	address, err := netip.ParseAddrPort(listen)
	switch {
	case err != nil:
		return address, fmt.Errorf("the embedded broker listens on an IP address and port such as %s, not %q", DefaultListen, o.Listen)
	case !address.Addr().IsLoopback() && o.Credentials == broker.Credentials{} && !o.MakeToken:
		return address, fmt.Errorf("without a password or token the embedded broker listens only on a loopback address such as %s, not %q",
			DefaultListen, o.Listen)
	}
	return address, o.Credentials.Check()
}

// reachableAt returns the addresses that lead to a listener on ip. For 0.0.0.0 they
// are all of this machine's, with loopback first.
func reachableAt(ip netip.Addr) ([]netip.Addr, error) {
	if !ip.IsUnspecified() {
		return []netip.Addr{ip}, nil
	}
	networks, err := net.InterfaceAddrs()
	if err != nil {
		return nil, fmt.Errorf("list this machine's addresses: %w", err)
	}
	ips := []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	for _, network := range networks {
		prefix, err := netip.ParsePrefix(network.String())
		if err == nil && prefix.Addr().IsGlobalUnicast() {
			ips = append(ips, prefix.Addr())
		}
	}
	return ips, nil
}
