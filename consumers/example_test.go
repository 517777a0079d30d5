package consumers_test

import (
	"context"
	"fmt"
	"os"
	"time"

	"example.com/allot/consumers"
	"example.com/allot/internal/service"
	"example.com/allot/producers"
	"example.com/allot/schemas"
)

// A submitter asks for two containers, and learns how they ended.
func Example_submitter() {
	ctx, options, stop := startAllot()
	defer stop()
	go work(ctx, options)

	results := must(consumers.Dial(ctx, options, consumers.ForApp("etl-42")))
	defer results.Close()
	producer := must(producers.Dial(ctx, options))
	defer producer.Close()

	request := &schemas.Request{App: "etl-42", ID: "maps", User: "ana", Queue: "etl", Count: 2, Resources: schemas.Resources{"vcores": 1}}
	accepted := must(results.Submit(ctx, producer, request))
	done := must(accepted.AwaitDone(ctx, nil))
	fmt.Println(done.Succeeded, "succeeded in", accepted.Queue)
	answer := must(results.Order(ctx, producer, &schemas.Finish{App: "etl-42"}))
	fmt.Println("the finish was", answer.Result)
	// Output:
	// 2 succeeded in root.etl
	// the finish was applied
}

// A worker offers its node, and runs what it is given. A real one also repeats
// its heartbeat, obeys Stop and Lost, and stores Positions.
func Example_worker() {
	ctx, options, stop := startAllot()
	defer stop()
	submit(ctx, options)

	decisions := must(consumers.Dial(ctx, options, consumers.ForNode("n1")))
	defer decisions.Close()
	producer := must(producers.Dial(ctx, options))
	defer producer.Close()

	check(producer.Send(ctx, &schemas.Heartbeat{Node: "n1", Capacity: schemas.Resources{"vcores": 1}}))
	for record, err := range decisions.Records(ctx) {
		check(err)
		if allocate, ok := record.Decision.(*schemas.Allocate); ok {
			fmt.Println("running", allocate.Container)
			check(producer.Report(ctx, "n1", &schemas.Outcome{Container: allocate.Container, Status: schemas.StatusSucceeded}))
			if allocate.Index == 1 {
				break
			}
		}
	}
	// Output:
	// running etl-42/maps/0.0
	// running etl-42/maps/1.0
}

// An analytics job goes through all that a topic holds. It sees each container's End once.
func Example_analytics() {
	ctx, options, stop := startAllot()
	defer stop()
	go work(ctx, options)
	submit(ctx, options)()

	results := must(consumers.Dial(ctx, options, consumers.Subscription{Topics: []schemas.Topic{schemas.TopicResults}}))
	defer results.Close()
	containers := map[string]int{}
	for record, err := range results.Backlog(ctx) {
		check(err)
		if end, ok := record.Decision.(*schemas.End); ok {
			containers[end.User]++
		}
	}
	fmt.Println(containers)
	// Output: map[ana:2]
}

// startAllot stands in for a running allot, whose options might be {Kafka: []string{"localhost:9092"}}.
func startAllot() (context.Context, consumers.Options, func()) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	dir := must(os.MkdirTemp("", "allot-example"))
	allot := must(service.Open(ctx, service.Options{DataDir: dir, Listen: "127.0.0.1:0"}))
	stopped := make(chan error)
	go func() { stopped <- allot.Run(ctx) }()
	embedded := allot.Broker()
	options := consumers.Options{NATS: embedded.NATS, Credentials: producers.Credentials(embedded.Credentials)}
	return ctx, options, func() {
		cancel()
		check(<-stopped)
		check(allot.Close())
		check(os.RemoveAll(dir))
	}
}

func submit(ctx context.Context, options consumers.Options) (await func()) {
	results, producer := must(consumers.Dial(ctx, options, consumers.ForApp("etl-42"))), must(producers.Dial(ctx, options))
	context.AfterFunc(ctx, func() { results.Close() })
	defer producer.Close()
	check(producer.Send(ctx, &schemas.Request{App: "etl-42", ID: "maps", User: "ana", Count: 2, Resources: schemas.Resources{"vcores": 1}}))
	accept := must(results.AwaitAccept(ctx, "etl-42", "maps"))
	return func() { must(results.AwaitDone(ctx, accept, nil)) }
}

// work reports success for all that its node is given, until ctx ends.
func work(ctx context.Context, options consumers.Options) {
	decisions, producer := must(consumers.Dial(ctx, options, consumers.ForNode("n1"))), must(producers.Dial(ctx, options))
	defer decisions.Close()
	defer producer.Close()
	_ = producer.Send(ctx, &schemas.Heartbeat{Node: "n1", Capacity: schemas.Resources{"vcores": 1}})
	for record, err := range decisions.Records(ctx) {
		if err != nil {
			return
		}
		if allocate, ok := record.Decision.(*schemas.Allocate); ok {
			_ = producer.Report(ctx, "n1", &schemas.Outcome{Container: allocate.Container, Status: schemas.StatusSucceeded})
		}
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
