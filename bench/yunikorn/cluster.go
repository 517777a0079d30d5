package main

import (
	"fmt"
	"log"

	"github.com/apache/yunikorn-core/pkg/entrypoint"
	yunikornlog "github.com/apache/yunikorn-core/pkg/log"
	"github.com/apache/yunikorn-core/pkg/mock"
	"github.com/apache/yunikorn-scheduler-interface/lib/go/api"
	"github.com/apache/yunikorn-scheduler-interface/lib/go/si"
	"go.uber.org/zap"
)

const (
	manager, partition = "bench", "default"
	// YuniKorn sorts nodes by these two. It counts the second in thousandths.
	memory, vcores, perVCore = "memory", "vcore", 1000
	// taskGroup is that of every gang.
	taskGroup = "members"
)

// callback turns YuniKorn's answers into channels. They have room for all of a step's, so that it never waits for the load.
type callback struct {
	mock.ResourceManagerCallback
	joined  chan struct{}
	answers chan *si.AllocationResponse
}

func (c *callback) UpdateApplication(r *si.ApplicationResponse) error {
	if len(r.GetRejected()) > 0 {
		log.Fatal("an app was rejected: ", r.GetRejected())
	}
	return nil
}

func (c *callback) UpdateNode(r *si.NodeResponse) error {
	for range r.GetAccepted() {
		c.joined <- struct{}{}
	}
	return nil
}

func (c *callback) UpdateAllocation(r *si.AllocationResponse) error {
	c.answers <- r
	return nil
}

// cluster plays the part of YuniKorn's shim.
type cluster struct {
	callback
	proxy api.SchedulerAPI
	apps  map[string]bool
	// free has what is left of each node, and running has each container by its key.
	free    map[string]*amounts
	running map[string]*si.Allocation
}

func startCluster(leaves []leaf, nodes []amounts) *cluster {
	c := &cluster{
		callback: callback{joined: make(chan struct{}, len(nodes)), answers: make(chan *si.AllocationResponse, 1<<17)},
		apps:     map[string]bool{}, free: map[string]*amounts{}, running: map[string]*si.Allocation{},
	}
	silence := zap.NewProductionConfig()
	yunikornlog.InitializeLogger(zap.NewNop(), &silence)
	c.proxy = entrypoint.StartAllServicesWithParams(false, false).RMProxy
	_, err := c.proxy.RegisterResourceManager(&si.RegisterResourceManagerRequest{
		RmID: manager, PolicyGroup: "queues", Config: configuration(leaves),
		ExtraConfig: map[string]string{"log.level": "FATAL", "event.trackingEnabled": "false", "health.checkInterval": "0s"},
	}, &c.callback)
	must(err)
	joining := &si.NodeRequest{RmID: manager}
	for n, capacity := range nodes {
		name := fmt.Sprint("n", n)
		c.free[name] = &capacity
		joining.Nodes = append(joining.Nodes, &si.NodeInfo{NodeID: name, Action: si.NodeInfo_CREATE, SchedulableResource: capacity.times(1)})
	}
	must(c.proxy.UpdateNode(joining))
	for range nodes {
		<-c.joined
	}
	return c
}

func (a amounts) times(count int) *si.Resource {
	return &si.Resource{Resources: map[string]*si.Quantity{memory: {Value: a.MemoryMB * int64(count)}, vcores: {Value: a.VCores * perVCore * int64(count)}}}
}

func (r request) key(index int) string { return fmt.Sprint(r.ID, "/", index) }

// messages is a step as YuniKorn takes it. It is made before the clock runs.
type messages struct {
	releases, asks *si.AllocationRequest
	removals, apps *si.ApplicationRequest
	// gangs has what each gang asks for once its placeholders have started, by its app.
	gangs map[string]*gang
	// ending and starting count containers.
	ending, starting int
}

type gang struct {
	members      *si.AllocationRequest
	placeholders int
}

// prepare makes an app with its first request, as allot does. A gang ends by the removal of its app, which is the cheapest way.
func (c *cluster) prepare(ends, asks []request) *messages {
	m := &messages{
		releases: &si.AllocationRequest{RmID: manager, Releases: &si.AllocationReleasesRequest{}}, asks: &si.AllocationRequest{RmID: manager},
		removals: &si.ApplicationRequest{RmID: manager}, apps: &si.ApplicationRequest{RmID: manager}, gangs: map[string]*gang{},
	}
	for _, r := range ends {
		m.ending += r.Count
		if r.Gang {
			m.removals.Remove = append(m.removals.Remove, &si.RemoveApplicationRequest{ApplicationID: r.App, PartitionName: partition})
			continue
		}
		release := &si.AllocationRelease{ApplicationID: r.App, AllocationKey: r.key(0), TerminationType: si.TerminationType_STOPPED_BY_RM}
		m.releases.Releases.AllocationsToRelease = append(m.releases.Releases.AllocationsToRelease, release)
	}
	for _, r := range asks {
		if !c.apps[r.App] {
			c.apps[r.App] = true
			m.addApp(r)
		}
		m.ask(r)
	}
	return m
}

func (m *messages) addApp(r request) {
	app := &si.AddApplicationRequest{ApplicationID: r.App, QueueName: "root." + r.Queue, Ugi: &si.UserGroupInformation{User: r.User, Groups: []string{"all"}}}
	if r.Gang {
		app.PlaceholderAsk, app.GangSchedulingStyle = r.Resources.times(r.Count), "Hard"
	}
	m.apps.New = append(m.apps.New, app)
}

func (m *messages) ask(r request) {
	m.starting += r.Count
	if !r.Gang {
		m.asks.Allocations = append(m.asks.Allocations, &si.Allocation{AllocationKey: r.key(0), ApplicationID: r.App, ResourcePerAlloc: r.Resources.times(1)})
		return
	}
	members := &si.AllocationRequest{RmID: manager}
	m.gangs[r.App] = &gang{members: members, placeholders: r.Count}
	for index := range r.Count {
		member := func(key string, placeholder bool) *si.Allocation {
			return &si.Allocation{AllocationKey: key, ApplicationID: r.App, ResourcePerAlloc: r.Resources.times(1), TaskGroupName: taskGroup, Placeholder: placeholder}
		}
		m.asks.Allocations = append(m.asks.Allocations, member("for "+r.key(index), true))
		members.Allocations = append(members.Allocations, member(r.key(index), false))
	}
}

// play returns the containers that a step starts, once all have started and all that it ends have ended. YuniKorn takes the messages in this order.
func (c *cluster) play(m *messages) (placed []*si.Allocation) {
	must(c.proxy.UpdateAllocation(m.releases))
	must(c.proxy.UpdateApplication(m.removals))
	must(c.proxy.UpdateApplication(m.apps))
	must(c.proxy.UpdateAllocation(m.asks))
	for len(placed) < m.starting || m.ending > 0 {
		answer := <-c.answers
		if len(answer.GetRejectedAllocations()) > 0 {
			log.Fatal("a request was rejected: ", answer.GetRejectedAllocations())
		}
		for _, a := range answer.GetNew() {
			if a.GetPlaceholder() {
				c.placeholderStarted(m.gangs[a.GetApplicationID()])
			} else {
				placed = append(placed, a)
			}
		}
		for _, release := range answer.GetReleased() {
			if release.GetTerminationType() == si.TerminationType_PLACEHOLDER_REPLACED {
				// The member starts when the shim confirms that its placeholder has gone.
				must(c.proxy.UpdateAllocation(&si.AllocationRequest{RmID: manager, Releases: &si.AllocationReleasesRequest{AllocationsToRelease: []*si.AllocationRelease{release}}}))
			} else {
				m.ending--
			}
		}
	}
	return placed
}

func (c *cluster) placeholderStarted(g *gang) {
	g.placeholders--
	if g.placeholders == 0 {
		must(c.proxy.UpdateAllocation(g.members))
	}
}

// check ends the run if a container is placed twice, or on a node without room for it.
func (c *cluster) check(ends []request, placed []*si.Allocation) {
	change := func(a *si.Allocation, sign int64) *amounts {
		free, size := c.free[a.GetNodeID()], a.GetResourcePerAlloc().GetResources()
		free.MemoryMB += sign * size[memory].GetValue()
		free.VCores += sign * size[vcores].GetValue() / perVCore
		return free
	}
	for _, r := range ends {
		for index := range r.Count {
			change(c.running[r.key(index)], 1)
			delete(c.running, r.key(index))
		}
	}
	for _, a := range placed {
		free := change(a, -1)
		if free.MemoryMB < 0 || free.VCores < 0 || c.running[a.GetAllocationKey()] != nil {
			log.Fatalf("%s is placed twice, or on a full node", a.GetAllocationKey())
		}
		c.running[a.GetAllocationKey()] = a
	}
}
