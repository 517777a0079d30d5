package embedded

import (
	"bufio"
	"net"
	"strings"
	"testing"

	"example.com/allot/internal/testkit/must"
)

// from is a connection that seems to come from an address.
type from struct {
	net.Conn
	ip string
}

func (f from) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(f.ip)} }

func TestOnlyLoopbackClientsOfTheRelayMayDoWithoutTLS(t *testing.T) {
	server, err := Start(Options{Dir: t.TempDir(), Listen: "127.0.0.1:0", MakeToken: true})
	must.OK(t, err)
	defer server.Close()
	r := &relay{target: server.nats.Load}
	defer r.busy.Wait()
	for ip, required := range map[string]bool{"127.0.0.1": false, "::1": false, "::ffff:127.0.0.1": false, "192.0.2.1": true} {
		client, accepted := net.Pipe()
		r.busy.Go(func() { r.carry(from{accepted, ip}) })
		greeting, err := bufio.NewReader(client).ReadString('\n')
		client.Close()
		if err != nil || strings.Contains(greeting, `"tls_required":true`) != required {
			t.Errorf("%s is greeted with %q, %v", ip, greeting, err)
		}
	}
}
