package allot.hadoop.driver;

import com.fasterxml.jackson.databind.MappingIterator;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Function;

/** Answers each question on standard input with a line of JSON on standard output. */
public final class Dialogue {
  /** Answers a question whose XML has been saved as queueFile. */
  public interface Answerer<Q> {
    Object answer(Q question, Path queueFile) throws IOException;
  }

  private Dialogue() {}

  /** Ends the process at the end of the input, or at the first question that fails. */
  public static <Q> void run(Class<Q> type, Function<Q, String> xml, Answerer<Q> answerer) throws IOException {
    ObjectMapper json = new ObjectMapper();
    Path queueFile = Files.createTempFile("queues", ".xml");
    int status = 0;
    try (MappingIterator<Q> questions = json.readerFor(type).readValues(System.in)) {
      while (questions.hasNextValue()) {
        Q question = questions.nextValue();
        Files.writeString(queueFile, xml.apply(question));
        System.out.println(json.writeValueAsString(answerer.answer(question, queueFile)));
      }
    } catch (IOException | RuntimeException | LinkageError e) {
      e.printStackTrace();
      status = 1;
    } finally {
      Files.delete(queueFile);
    }
    // A scheduler that failed half way leaves threads that would keep the process alive.
    System.exit(status);
  }
}
