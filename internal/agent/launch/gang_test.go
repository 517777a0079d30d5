package launch

import (
	"slices"
	"strings"
	"testing"

	"example.com/allot/schemas"
)

func TestAMemberIsToldHowToFindItsGang(t *testing.T) {
	member := schemas.Member{Size: 8, LocalIndex: 1, LocalSize: 4, Address: "10.0.0.7", Port: 20_001}
	portless := member
	portless.Port = 0
	for name, test := range map[string]struct {
		gang      *schemas.Member
		env, want string
	}{
		"a member":           {&member, `{}`, "LOCAL_RANK=1 LOCAL_WORLD_SIZE=4 MASTER_ADDR=10.0.0.7 MASTER_PORT=20001 RANK=5 WORLD_SIZE=8"},
		"its env comes last": {&member, `{"LOCAL_RANK":"0"}`, "LOCAL_RANK=0 LOCAL_WORLD_SIZE=4 MASTER_ADDR=10.0.0.7 MASTER_PORT=20001 RANK=5 WORLD_SIZE=8"},
		"no port was left":   {&portless, `{}`, "LOCAL_RANK=1 LOCAL_WORLD_SIZE=4 MASTER_ADDR=10.0.0.7 RANK=5 WORLD_SIZE=8"},
		"no gang":            {nil, `{}`, "MASTER_PORT=1"},
	} {
		d := &schemas.Allocate{Index: 5, Gang: test.gang, Payload: []byte(`{"command":["/bin/sh"],"env":` + test.env + `}`)}
		plan, err := Command([]string{"MASTER_PORT=1"}, d)
		own := slices.DeleteFunc(plan.Env, func(variable string) bool {
			return !strings.Contains(variable, "RANK=") && !strings.Contains(variable, "WORLD_") && !strings.HasPrefix(variable, "MASTER_")
		})
		if got := strings.Join(own, " "); err != nil || got != test.want {
			t.Errorf("%s: got %s (%v), want %s", name, got, err, test.want)
		}
	}
}
