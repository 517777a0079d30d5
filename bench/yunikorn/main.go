// Command yunikorn fills a cluster with Apache YuniKorn's core, as allot's uniform load does, and
// prints its allocations per second. YuniKorn keeps global state, so a process is one run.
package main

import (
	"flag"
	"fmt"
	"log"
	"runtime"
	"strconv"
	"time"

	"github.com/apache/yunikorn-core/pkg/entrypoint"
	yunikornlog "github.com/apache/yunikorn-core/pkg/log"
	"github.com/apache/yunikorn-core/pkg/mock"
	"github.com/apache/yunikorn-scheduler-interface/lib/go/si"
	"go.uber.org/zap"
)

const (
	manager = "bench"
	queues  = `{partitions: [{name: default, queues: [{name: root, submitacl: "*", queues: [{name: q0}, {name: q1}]}]}]}`
)

// callback turns YuniKorn's answers into channels, which have room for all of them.
type callback struct {
	mock.ResourceManagerCallback
	accepted  chan struct{}
	allocated chan *si.Allocation
}

func (c *callback) UpdateApplication(r *si.ApplicationResponse) error {
	for range r.GetAccepted() {
		c.accepted <- struct{}{}
	}
	return nil
}

func (c *callback) UpdateNode(r *si.NodeResponse) error {
	for range r.GetAccepted() {
		c.accepted <- struct{}{}
	}
	return nil
}

func (c *callback) UpdateAllocation(r *si.AllocationResponse) error {
	for _, allocation := range r.GetNew() {
		c.allocated <- allocation
	}
	return nil
}

func size(containers int) *si.Resource {
	return &si.Resource{Resources: map[string]*si.Quantity{"memory": {Value: 1024 * int64(containers)}, "vcore": {Value: int64(containers)}}}
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	nodes, apps, perNode := flag.Int("nodes", 1000, "nodes"), flag.Int("apps", 20, "apps"), flag.Int("per-node", 10, "containers that fill a node")
	flag.Parse()
	time.AfterFunc(5*time.Minute, func() { log.Fatal("the cluster did not fill in five minutes") })
	total := *nodes * *perNode
	answers := &callback{accepted: make(chan struct{}, *nodes+*apps), allocated: make(chan *si.Allocation, total)}
	silence := zap.NewProductionConfig()
	yunikornlog.InitializeLogger(zap.NewNop(), &silence)
	proxy := entrypoint.StartAllServicesWithParams(false, false).RMProxy
	_, err := proxy.RegisterResourceManager(&si.RegisterResourceManagerRequest{
		RmID: manager, PolicyGroup: "queues", Config: queues,
		ExtraConfig: map[string]string{"log.level": "FATAL", "event.trackingEnabled": "false", "health.checkInterval": "0s"},
	}, answers)
	must(err)

	joining, starting, asking := &si.NodeRequest{RmID: manager}, &si.ApplicationRequest{RmID: manager}, &si.AllocationRequest{RmID: manager}
	for n := range *nodes {
		joining.Nodes = append(joining.Nodes, &si.NodeInfo{NodeID: fmt.Sprint("n", n), Action: si.NodeInfo_CREATE, SchedulableResource: size(*perNode)})
	}
	for a := range *apps {
		starting.New = append(starting.New, &si.AddApplicationRequest{
			ApplicationID: fmt.Sprint("app", a), QueueName: fmt.Sprint("root.q", a%2), Ugi: &si.UserGroupInformation{User: "ana", Groups: []string{"all"}},
		})
	}
	for i := range total {
		asking.Allocations = append(asking.Allocations, &si.Allocation{AllocationKey: strconv.Itoa(i), ApplicationID: fmt.Sprint("app", i%*apps), ResourcePerAlloc: size(1)})
	}
	must(proxy.UpdateNode(joining))
	for range *nodes {
		<-answers.accepted
	}
	runtime.GC()

	// allot makes an app when its first request comes, so the apps are timed here too.
	began := time.Now()
	must(proxy.UpdateApplication(starting))
	for range *apps {
		<-answers.accepted
	}
	must(proxy.UpdateAllocation(asking))
	placed := make([]*si.Allocation, total)
	for i := range placed {
		placed[i] = <-answers.allocated
	}
	took := time.Since(began)

	onNode, seen := map[string]int{}, map[string]bool{}
	for _, a := range placed {
		if onNode[a.GetNodeID()]++; onNode[a.GetNodeID()] > *perNode || seen[a.GetAllocationKey()] {
			log.Fatalf("%s is placed twice, or on a full node", a.GetAllocationKey())
		}
		seen[a.GetAllocationKey()] = true
	}
	fmt.Printf("%.0f\n", float64(total)/took.Seconds())
}
