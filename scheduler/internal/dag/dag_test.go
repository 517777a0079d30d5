package dag

import (
	"math/rand/v2"
	"slices"
	"testing"
)

type (
	graph = Graph[int, struct{}]
	node  = Node[int, struct{}]
)

func reaches(from, to *node, seen map[*node]bool) bool {
	if seen[from] {
		return false
	}
	seen[from] = true
	for e := range from.Children {
		if e.Child == to || reaches(e.Child, to, seen) {
			return true
		}
	}
	return false
}

func TestLinkRefusesExactlyTheEdgesThatCloseACycle(t *testing.T) {
	refused := 0
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		g, nodes := new(graph), make([]node, 5+random.IntN(80))
		for range 4 * len(nodes) {
			parent, child := &nodes[random.IntN(len(nodes))], &nodes[random.IntN(len(nodes))]
			if parent == child {
				g.CutParents(child, func(*node) {})
				continue
			}
			closes := reaches(child, parent, map[*node]bool{})
			linked := g.Link(parent, child, struct{}{})
			if linked == closes {
				t.Fatalf("seed %d: the edge closes a cycle: %v; it was linked: %v", seed, closes, linked)
			}
			if closes {
				refused++
			}
		}
	}
	if refused == 0 {
		t.Error("no edge closed a cycle")
	}
}

func TestSearchesStayFarFromQuadratic(t *testing.T) {
	const size = 30_000
	shapes := map[string]func(i int) (parents []int){
		"chain": func(i int) []int { return []int{i - 1} },
		"fan":   func(int) []int { return []int{0} },
		"layers": func(i int) []int {
			above := i/100*100 - 100
			return []int{above + i%100, above + i*7%100, above + i*13%100}
		},
		// Two long chains, and then many nodes that each lead from the end of one to the start of the other.
		"bridges": func(i int) []int {
			switch {
			case i == size/3:
				return count(2*size/3, size)
			case i >= 2*size/3:
				return []int{size/3 - 1}
			}
			return []int{i - 1}
		},
	}
	backwards := count(0, size)
	slices.Reverse(backwards)
	orders := map[string][]int{"forwards": count(0, size), "backwards": backwards, "shuffled": rand.New(rand.NewPCG(1, 0)).Perm(size)}
	for shape, parentsOf := range shapes {
		for name, order := range orders {
			g, nodes := new(graph), make([]node, size)
			for _, i := range order {
				for _, parent := range parentsOf(i) {
					if parent >= 0 && parent != i && !g.Link(&nodes[parent], &nodes[i], struct{}{}) {
						t.Fatalf("%s, %s: an edge was refused", shape, name)
					}
				}
			}
			// The root of the size is 173.
			most := 173 * g.edges
			if name != "shuffled" && (shape == "chain" || shape == "fan") {
				most = 0
			}
			if g.steps > most {
				t.Errorf("%s, %s: %d edges took %d steps", shape, name, g.edges, g.steps)
			}
		}
	}
}

func count(from, to int) (numbers []int) {
	for i := from; i < to; i++ {
		numbers = append(numbers, i)
	}
	return numbers
}
