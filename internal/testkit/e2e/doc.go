// Package e2e holds the tests that run the allot binary under load. With no build tag it is killed on the embedded broker.
// The tags kafka and nats add faults on three brokers of each, kafka with shared a recorded workload, and soak a long steady run.
package e2e
