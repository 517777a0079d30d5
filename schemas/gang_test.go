package schemas

import (
	"strconv"
	"strings"
	"testing"
)

func TestAnAddressNamesOnlyAHost(t *testing.T) {
	for address, valid := range map[string]bool{
		"": true, "gpu-1.example": true, "10.0.0.7": true, "fd00::7": true, "localhost": true,
		"host:29500": false, "[fd00::7]": false, "0.0.0.0": false, "::": false, "a b": false, "a$(b)c": false, "-oProxy": false, "fe80::1%$x": false,
		strings.Repeat("a", MaxNameBytes+1): false,
	} {
		_, err := DecodeEvent([]byte(`{"type":"heartbeat","node":"n","capacity":{},"address":` + strconv.Quote(address) + `}`))
		if (err == nil) != valid || err != nil && !strings.Contains(err.Error(), "address") {
			t.Errorf("%q: %v", address, err)
		}
	}
}
