// Package faultsim holds the seeded simulation: real engines, routers and journals, in virtual
// time, on a broker and an election that misbehave as the seed says.
//
// One goroutine owns the world. It does one thing on its agenda, each at an instant of its
// own, and waits until every engine is at rest before it does the next. So the seed alone
// decides the fate of each call. What remains free is Go's choice among the ready cases of
// a select, and the order of goroutines inside one engine.
package faultsim
