package allot.hadoop.driver;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.conf.Configurable;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.net.NodeBase;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.QueueACL;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.resourcemanager.RMContextImpl;
import org.apache.hadoop.yarn.server.resourcemanager.placement.ApplicationPlacementContext;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppImpl;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptImpl;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNode;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeImpl;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.AbstractYarnScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ContainerUpdates;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.Queue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplicationAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.AppAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.AppAttemptAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeUpdateSchedulerEvent;

/**
 * A scheduler with its nodes and applications. The scheduler is never started, so it does only what
 * a call here makes it do. Hadoop's static state allows one open cluster at a time.
 */
public final class Cluster implements AutoCloseable {
  private final AbstractYarnScheduler<?, ?> scheduler;
  private final AllocationCounter counter = new AllocationCounter();
  private final Configuration site;
  private final RMContextImpl context;
  private final List<RMNode> nodes = new ArrayList<>();

  /** Gives a new CapacityScheduler or FairScheduler its queue file, the cluster's labels and further site settings. */
  public Cluster(
      AbstractYarnScheduler<?, ?> scheduler, Path queueFile, Collection<String> labels, Map<String, String> settings)
      throws IOException {
    this.scheduler = scheduler;
    Surroundings.reset();
    site = Surroundings.site(queueFile);
    settings.forEach(site::set);
    context = Surroundings.context(site, queueFile, labels, counter);
    context.setScheduler(scheduler);
    scheduler.setRMContext(context);
    if (scheduler instanceof Configurable configurable) {
      configurable.setConf(site);
    }
    scheduler.init(site);
  }

  public void addNode(Node node) throws IOException {
    NodeId id = NodeId.newInstance(node.name(), 1);
    if (!node.partition().isEmpty()) {
      context.getNodeLabelManager().addLabelsToNode(Map.of(id, Set.of(node.partition())));
    }
    NodeBase place = new NodeBase(node.name(), "/rack");
    RMNode added =
        new RMNodeImpl(id, context, node.name(), 1, 2, place, node.size().resource(), "") {
          @Override
          public NodeState getState() {
            return NodeState.RUNNING;
          }
        };
    context.getRMNodes().put(id, added);
    nodes.add(added);
    scheduler.handle(new NodeAddedSchedulerEvent(added));
  }

  /** Submits an application with its ask, and returns the scheduler's record of it. */
  public SchedulerApplicationAttempt submit(App app) {
    ApplicationId id = ApplicationId.newInstance(1, context.getRMApps().size() + 1);
    ApplicationAttemptId attempt = ApplicationAttemptId.newInstance(id, 1);
    register(app, attempt);
    ApplicationPlacementContext placement = new ApplicationPlacementContext(app.queue());
    scheduler.handle(new AppAddedSchedulerEvent(id, app.queue(), app.user(), placement));
    scheduler.handle(new AppAttemptAddedSchedulerEvent(attempt, false));
    List<ResourceRequest> asks = List.of(ask(app.size(), app.count(), app.partition()));
    scheduler.allocate(attempt, asks, null, List.of(), null, null, new ContainerUpdates());
    return scheduler.getApplicationAttempt(attempt);
  }

  /** Submits an application through the placement rules and access lists, and returns its queue or why it was rejected. */
  public String place(String user, String queue) {
    ApplicationId id = ApplicationId.newInstance(1, context.getRMApps().size() + 1);
    register(new App(id.toString(), queue, user, "", new Size(0, 0), 0), ApplicationAttemptId.newInstance(id, 1));
    ApplicationSubmissionContext submission = context.getRMApps().get(id).getApplicationSubmissionContext();
    try {
      ApplicationPlacementContext placement = context.getQueuePlacementManager().placeApplication(submission, user);
      String chosen = placement == null ? queue : placement.getFullQueuePath();
      scheduler.handle(new AppAddedSchedulerEvent(id, chosen, user, placement));
    } catch (YarnException | IllegalArgumentException rejection) {
      return "rejected: " + rejection.getMessage();
    }
    Queue placed = scheduler.getSchedulerApplications().get(id).getQueue();
    UserGroupInformation caller = UserGroupInformation.createRemoteUser(user);
    if (!placed.hasAccess(QueueACL.SUBMIT_APPLICATIONS, caller) && !placed.hasAccess(QueueACL.ADMINISTER_QUEUE, caller)) {
      return "rejected: no access";
    }
    return placed instanceof CSQueue capacity ? capacity.getQueuePath() : placed.getQueueName();
  }

  private void register(App app, ApplicationAttemptId attemptId) {
    ApplicationId id = attemptId.getApplicationId();
    ApplicationSubmissionContext submission =
        ApplicationSubmissionContext.newInstance(
            id, app.name(), app.queue(), Priority.newInstance(0), null, true, false, 1, null);
    // Told of no master, the capacity scheduler would charge the application for a minimal one.
    List<ResourceRequest> master = List.of(ask(new Size(0, 0), 1, app.partition()));
    context.getRMApps().put(id,
        new RMAppImpl(id, context, site, app.name(), app.user(), app.queue(), submission,
            scheduler, null, 0, "", Set.of(), master) {
          private final RMAppAttempt attempt =
              new RMAppAttemptImpl(attemptId, context, scheduler, null, submission, site, master, this);

          @Override
          public RMAppAttempt getCurrentAppAttempt() {
            return attempt;
          }
        });
  }

  private static ResourceRequest ask(Size size, int count, String partition) {
    return ResourceRequest.newInstance(
        Priority.newInstance(1), ResourceRequest.ANY, size.resource(), count, true, partition);
  }

  public int nodeCount() {
    return nodes.size();
  }

  /** Offers one node, by the order in which they were added. */
  public void heartbeat(int node) {
    scheduler.handle(new NodeUpdateSchedulerEvent(nodes.get(node)));
  }

  /** Returns how many containers have been allocated. Reservations do not count. */
  public long allocations() {
    return counter.allocations();
  }

  @Override
  public void close() {
    scheduler.stop();
  }
}
