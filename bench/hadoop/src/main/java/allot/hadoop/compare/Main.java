package allot.hadoop.compare;

import allot.hadoop.driver.Dialogue;
import java.io.IOException;

/** Answers each case on standard input with a line on standard output. A case that fails ends it. */
public final class Main {
  private Main() {}

  public static void main(String[] args) throws IOException {
    Dialogue.run(Case.class, Case::xml, Trial::play);
  }
}
