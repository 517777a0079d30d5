package audit

import "example.com/allot/scheduler/internal/ledger"

// sights recounts the containers that have a sight.
func (x *audit) sights() {
	l, byApp, all := x.l, map[*ledger.App]int{}, 0
	for n := range l.Nodes().All {
		unseen := 0
		for c := range l.RunningOn(n) {
			if c.Sight&ledger.Unseen != 0 {
				byApp[l.Owner(l.RequestOf(c)).App]++
				unseen++
			}
		}
		same(x.about("node", n.Name), "Unseen", n.Unseen, unseen)
		all += unseen
	}
	for a := range l.Apps().All {
		s := x.about("app", a.Name)
		same(s, "Unseen", a.Unseen, byApp[a])
		sights := 0
		for r := range l.Requests(a) {
			for c := range l.Containers(r) {
				s.must(c.Running || c.Sight == 0, "only a running container has a sight")
				sights += oneIf(c.Sight != 0)
			}
		}
		same(s, "Sights", a.Sights, sights)
	}
	same(x.about("ledger", ""), "Unseen", l.Unseen, all)
}
