package allot.hadoop.files;

import allot.hadoop.driver.Cluster;
import allot.hadoop.driver.Dialogue;
import allot.hadoop.driver.Node;
import allot.hadoop.driver.Size;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.AbstractYarnScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;

/** Answers each question on standard input with a line on standard output. */
public final class Main {
  record Submission(String user, String queue) {}

  /** Hadoop reads groups, written "ana=a,b;bo=c", once in a process, so all questions give the same. */
  record Question(String scheduler, String xml, String groups, List<Submission> submissions) {}

  /** The refusal is empty if the file loads. Each submission has a queue's path, or "rejected: " and why. */
  record Answer(String refusal, List<String> queues) {}

  private Main() {}

  public static void main(String[] args) throws IOException {
    Dialogue.run(Question.class, Question::xml, Main::answer);
  }

  private static Answer answer(Question question, Path queueFile) throws IOException {
    AbstractYarnScheduler<?, ?> scheduler =
        question.scheduler().equals("fair") ? new FairScheduler() : new CapacityScheduler();
    Map<String, String> site =
        Map.of("hadoop.user.group.static.mapping.overrides", question.groups(), "yarn.acl.enable", "true");
    Cluster loaded;
    try {
      loaded = new Cluster(scheduler, queueFile, List.of(), site);
    } catch (RuntimeException e) {
      return new Answer(firstCause(e).toString(), List.of());
    }
    try (Cluster cluster = loaded) {
      List<String> queues = new ArrayList<>();
      if (!question.submissions().isEmpty()) {
        cluster.addNode(new Node("n", "", new Size(1 << 20, 1 << 10)));
      }
      for (Submission submission : question.submissions()) {
        queues.add(cluster.place(submission.user(), submission.queue()));
      }
      return new Answer("", queues);
    }
  }

  private static Throwable firstCause(Throwable e) {
    return e.getCause() == null ? e : firstCause(e.getCause());
  }
}
