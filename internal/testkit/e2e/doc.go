// Package e2e holds the tests that run the allot binary under load: through faults on
// the embedded broker and, with the build tag kafka, on three brokers of Apache Kafka.
// With the tag shared as well, it plays a recorded workload.
package e2e
