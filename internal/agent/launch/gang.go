package launch

import (
	"strconv"

	"example.com/allot/schemas"
)

// introduceGang sets, for a member of a gang, the variables that PyTorch and its kin read to find the others.
func (env variables) introduceGang(d *schemas.Allocate) {
	m := d.Gang
	if m == nil {
		return
	}
	env["RANK"], env["WORLD_SIZE"] = strconv.Itoa(d.Index), strconv.Itoa(m.Size)
	env["LOCAL_RANK"], env["LOCAL_WORLD_SIZE"] = strconv.Itoa(m.LocalIndex), strconv.Itoa(m.LocalSize)
	env["MASTER_ADDR"], env["MASTER_PORT"] = m.Address, strconv.Itoa(m.Port)
	if m.Port == 0 {
		// One that the agent has inherited would be the same for every gang.
		delete(env, "MASTER_PORT")
	}
}
