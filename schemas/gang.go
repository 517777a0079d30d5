package schemas

import (
	"cmp"
	"net/netip"
	"strings"
)

// A gang's port is in this range, which lies below the ports that Linux and Kubernetes hand out.
const (
	FirstGangPort = 20_000
	LastGangPort  = 29_999
)

// These are a request's Within. Any other is the key of a label.
const (
	WithinNode = "node"
	WithinRack = "rack"
)

func checkWithin(r *Request) *FieldError {
	return cmp.Or(checkNameOrEmpty(r.Within), refuseIf(r.Within != "" && !r.Gang, "is only for a gang, so it needs gang too"))
}

// Member is what one container of a gang needs to find the others.
type Member struct {
	// Size counts the gang's members, and LocalSize those on this node. LocalIndex numbers the latter from 0.
	Size       int `json:"size"`
	LocalIndex int `json:"local_index"`
	LocalSize  int `json:"local_size"`
	// Address is that of the node of index 0, or else that node's name.
	Address string `json:"address"`
	// Port is one that no other running gang has there. It is 0 if they have them all.
	Port int `json:"port,omitzero"`
}

// checkAddress allows only what names a host, since the text goes into other users' variables and commands.
func checkAddress(address string) *FieldError {
	if address == "" {
		return nil
	}
	if fault := checkName(address); fault != nil {
		return fault
	}
	if ip, err := netip.ParseAddr(address); err == nil && ip.Zone() == "" {
		return refuseIf(ip.IsUnspecified(), "must be one at which other nodes reach this one")
	}
	return refuseIf(strings.Trim(address, plainNameBytes+".") != "" || address[0] == '-', "must be a host name or an IP address, without a port")
}
